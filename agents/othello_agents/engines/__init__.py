"""External engines as agents, and our agents as GTP engines."""
