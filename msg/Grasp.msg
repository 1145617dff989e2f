# Where a parallel gripper can take an object.

# Between the fingertips, 1 cm from their ends. z is the direction of approach, and the fingers close along y.
geometry_msgs/PoseStamped pose
float32 width    # of the object there, in metres
float32 score    # from 0 to 1; it ranks the grasps, and is no probability
