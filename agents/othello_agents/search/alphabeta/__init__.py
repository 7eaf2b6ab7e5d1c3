"""Agents that search an evaluation to a depth, and play the ending exactly."""
