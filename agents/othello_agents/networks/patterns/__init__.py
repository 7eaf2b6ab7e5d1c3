"""The compiled pattern network: the value of a position, from a sum of learned table rows."""
