"""What the three nodes share: the lifecycle, the goal server, the camera and tf."""
