"""Multi-graph embedding."""
