# One object in the frame.

string label                            # What it is called: the expression, or the suggestion
float32 score                           # From 0 to 1
sensor_msgs/RegionOfInterest roi        # The mask's bounding box, in pixels
sensor_msgs/Image mask                  # mono8, 0 or 255, cropped to roi

bool has_3d                             # If false, pose and size mean nothing; see Answer.warnings.
geometry_msgs/Pose pose                 # Of the object's box, in the camera's optical frame
geometry_msgs/Vector3 size              # Metres along the box's own axes, longest first
float32 valid_depth_fraction            # Share of the mask's pixels that had a depth reading
