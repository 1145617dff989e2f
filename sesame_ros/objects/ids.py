"""Each node has ids of its own, so an id alone tells which node knows the object."""

MEMORY_IDS = range(1, 10**6)
FINDER_IDS = range(10**6, 2**31)  # a Marker's id is an int32
TRACKER_IDS = range(2**31, 2**32)
