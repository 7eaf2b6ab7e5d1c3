"""AlphaZero and MuZero. Their targets and losses are in alphazero.py and muzero.py."""
