# A tracked object in one camera frame. Act on its mask only in the state TRACKING.

uint8 LOST = 0                          # Zero, so that an empty message is no success.
uint8 TRACKING = 1
uint8 OCCLUDED = 2                      # Hidden for now, probably where it was

uint8 state                             # One of the states above
Sighting sighting
