# A box that a planner must keep clear of, or the one that an object stands on.

string id
string label                      # empty if it was not named
geometry_msgs/PoseStamped pose    # of its centre
geometry_msgs/Vector3 size        # along its own axes, in metres
