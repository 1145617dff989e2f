"""Making training and benchmark data."""
