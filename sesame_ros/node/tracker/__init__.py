"""`sesame tracker`: follows what the finder has found."""
