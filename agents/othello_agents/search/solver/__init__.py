"""Exact values, by searching to the end of the game."""
