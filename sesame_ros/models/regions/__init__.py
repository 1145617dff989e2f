"""Frozen detectors that propose regions, and the encoder that describes them."""
