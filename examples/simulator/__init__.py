"""A MuJoCo table with a depth camera and a parallel gripper. It needs no GPU and no display."""

import os

os.environ.setdefault("MUJOCO_GL", "osmesa")  # read when mujoco is imported
