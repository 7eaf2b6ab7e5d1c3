"""Boards as text and pictures, tables, and progress bars."""
