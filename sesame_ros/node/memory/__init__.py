"""`sesame memory`: keeps views of the room, and searches them."""
