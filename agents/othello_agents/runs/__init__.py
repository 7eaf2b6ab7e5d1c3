"""Whole experiments, which train, measure and write a report."""
