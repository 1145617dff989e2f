"""The namer: what kind of thing a region is, by letting a noun compete with a vocabulary."""
