"""What would serve a need, by a small language model."""
