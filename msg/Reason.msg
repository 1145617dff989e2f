# One phrase of a request, as it was checked.

string words
float32 chance                      # that it is true, from 0 to 1
sensor_msgs/RegionOfInterest roi    # the box that it was checked on; all zero if there was none
