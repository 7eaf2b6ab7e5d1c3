"""AlphaZero (Silver et al., 2018): a policy-value network, searched over the real rules."""
