"""Neural networks and their checkpoint formats."""
