"""`sesame node`: answers queries about the newest frame."""
