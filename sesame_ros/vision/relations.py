"""Measures of boxes in space. All that a function takes is in one frame, in metres."""

from __future__ import annotations

import numpy as np

from sesame_ros.answer import Box3D
from sesame_ros.vision.poses import rotation_of

_TOUCHING = 0.05


def reach(box: Box3D, direction: np.ndarray) -> float:
    """From its centre to its end in that unit direction."""
    return float(np.abs(direction @ rotation_of(box.orientation)) @ box.size / 2)


def gap_between(box: Box3D, other: Box3D) -> float:
    """To the other's nearest point, so that a table's edge counts, and not its middle."""
    return float(np.percentile(np.linalg.norm(other.points - box.centre, axis=1), 2))


def share_within(box: Box3D, other: Box3D) -> float:
    """Of its points, those that are in the other box or touch it."""
    offsets = np.abs((box.points - other.centre) @ rotation_of(other.orientation))
    return float((offsets < other.size / 2 + _TOUCHING).all(1).mean())
