"""MuZero (Schrittwieser et al., 2020): a search over a learned model of the game."""
