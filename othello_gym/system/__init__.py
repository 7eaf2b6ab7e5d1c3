"""Files, memory, cores and start-up."""
