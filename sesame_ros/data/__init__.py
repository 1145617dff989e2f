"""Datasets and bags, read and written. Scoring is in `evaluation`."""
