"""Trains the namer of the `small` cascade: a few small scorers over the frozen encoders."""
