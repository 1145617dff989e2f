"""SESAME: an LMM that points with [SEG], and its checkpoint formats."""

from sesame_ros._moved import forward

__getattr__ = forward(__name__)
