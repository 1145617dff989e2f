# One object, seen in one image, and where it is in a frame of your choice.

uint32 id                               # The same object keeps it. Never 0.
std_msgs/Header header                  # Of the image that shows it
Instance instance                       # Its pose stays in that camera's optical frame.

bool located                            # If false, the next three mean nothing; see Answer.warnings.
geometry_msgs/PoseStamped pose          # The object's box, in the target frame
geometry_msgs/Vector3 size              # Metres along that box's own axes
geometry_msgs/PoseStamped viewpoint     # Where the camera's optical frame was, in the target frame
uint32 views                            # How many views agree
