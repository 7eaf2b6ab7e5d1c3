"""Layers, board geometry, and the compiled pattern network."""
