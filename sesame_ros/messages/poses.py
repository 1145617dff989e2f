"""Messages that hold poses, as matrices and as plain JSON values."""

from __future__ import annotations

from typing import Any

import numpy as np

from sesame_ros.vision.poses import pose_of


def to_pose(pose: Any) -> np.ndarray:
    """A Pose message as (4, 4). A quaternion of zeros, which some publishers leave, is no turn."""
    position, turn = _numbers(pose.position, "xyz"), _numbers(pose.orientation, "xyzw")
    return pose_of(position, turn if turn.any() else np.array([0, 0, 0, 1.0]))


def to_tool_pose(stamped: Any) -> dict[str, Any]:
    """A PoseStamped message for an LLM planner."""
    return {
        "frame_id": stamped.header.frame_id,
        "position": _numbers(stamped.pose.position, "xyz").round(4).tolist(),
        "orientation": _numbers(stamped.pose.orientation, "xyzw").round(4).tolist(),
    }


def _numbers(vector: Any, axes: str) -> np.ndarray:
    return np.array([getattr(vector, axis) for axis in axes])
