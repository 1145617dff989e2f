"""Conversion to and from ROS messages, whether they are rclpy's or a bag's. Needs no ROS."""
