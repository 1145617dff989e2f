"""The matcher: which region an expression's colours, places and relations fit."""

from sesame_ros._moved import forward

__getattr__ = forward(__name__)
