"""Trains the matcher of the `small` cascade on frozen encoders' features."""
