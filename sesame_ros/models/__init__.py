"""Neural networks and their checkpoint formats, one folder a family."""
