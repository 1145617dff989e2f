"""Whether two sightings are one object, and its id."""
