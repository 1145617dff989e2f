"""Engines turn a frame and a sentence into an answer."""
