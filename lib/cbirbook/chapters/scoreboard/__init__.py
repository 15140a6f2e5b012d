"""Every claim and every method, side by side."""
