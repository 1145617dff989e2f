"""A conversation about what the camera sees, on top of any engine."""
