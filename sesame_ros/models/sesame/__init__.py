"""SESAME: an LMM that points with [SEG], and its checkpoint formats."""
