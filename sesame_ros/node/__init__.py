"""The ROS 2 node and its client: the only code that imports rclpy."""
