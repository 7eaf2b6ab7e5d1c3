"""The Gymnasium and PettingZoo environments, which share one compiled step."""
