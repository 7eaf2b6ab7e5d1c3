"""Exact play: a book for the first moves, and the solver for the rest."""
