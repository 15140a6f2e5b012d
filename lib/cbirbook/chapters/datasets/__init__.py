"""Data sets and their scores."""
