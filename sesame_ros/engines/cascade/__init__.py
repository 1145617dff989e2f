"""The cascade behind `small`. Start at engine.py."""

from sesame_ros._moved import forward

__getattr__ = forward(__name__)
