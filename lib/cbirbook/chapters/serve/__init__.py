"""The SERVE signature."""
