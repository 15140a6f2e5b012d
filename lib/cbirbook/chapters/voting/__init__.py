"""LDE with negative voting."""
