"""Training the tagger that reads commands."""
