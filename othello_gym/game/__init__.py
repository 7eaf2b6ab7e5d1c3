"""Whole games as people write them down and watch them."""
