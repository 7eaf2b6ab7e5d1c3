"""Agents playing each other: collection, matches and tournaments."""
