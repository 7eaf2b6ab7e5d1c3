"""Comparing and grading agents, and the reports of it."""
