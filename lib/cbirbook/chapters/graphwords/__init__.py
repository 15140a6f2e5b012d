"""Nested graph words."""
