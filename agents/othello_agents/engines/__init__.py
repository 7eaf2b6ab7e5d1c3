"""Other people's programs as agents, and our agents as such programs."""
