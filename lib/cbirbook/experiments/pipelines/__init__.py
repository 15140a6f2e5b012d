"""Methods made from a user's own classes."""
