"""The agent interface, and the code that loads, calls and checks agents."""
