"""Looking ahead: MCTS, PUCT, alpha-beta, and the exact solver with its book."""
