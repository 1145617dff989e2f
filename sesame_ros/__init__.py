"""See, say and segment for ROS 2. Keep this file free of imports: every message user loads it."""

__version__ = "0.1.0"
