"""Keeping a mask on an object from frame to frame, with no ROS. Start at tracker.py."""
