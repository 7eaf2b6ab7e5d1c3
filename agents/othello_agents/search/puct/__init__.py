"""The compiled trees behind `othello_agents.puct`."""
