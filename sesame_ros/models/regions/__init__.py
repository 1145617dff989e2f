"""Frozen detectors that propose regions, and the encoder that describes them."""

from sesame_ros._moved import forward

__getattr__ = forward(__name__)
