"""The agent interface, and how agents are named, found, asked for moves and checked."""
