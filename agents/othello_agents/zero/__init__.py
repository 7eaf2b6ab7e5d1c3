"""What AlphaZero and MuZero share: experience, self-play, the training loop and its report."""
