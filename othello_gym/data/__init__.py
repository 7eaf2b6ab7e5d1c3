"""Games, the transitions that they hold, and the files that they come in."""
