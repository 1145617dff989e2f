"""Pixels and geometry: images, overlays and 3D. Needs no torch."""
