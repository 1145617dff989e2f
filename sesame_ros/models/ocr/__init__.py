"""Reading the print on packages."""
