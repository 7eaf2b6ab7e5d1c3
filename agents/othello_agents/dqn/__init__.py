"""A DQN for two players, built on Stable-Baselines3's."""
