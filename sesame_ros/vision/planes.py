"""A mask that is mostly one wide plane, such as a desk, a floor or a wall, is boxed as that plane.

What stands on it, and its legs or front, are left out.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sesame_ros.vision.depth import Depth, some_of
from sesame_ros.vision.support import Plane, depth_noise, largest_plane

_LEAST_SHARE = 0.55  # of the mask's readings
# Metres, along and across. The top of a carton, or the front of a fridge, is no surface.
_LEAST_LEVEL_SIZE, _LEAST_OTHER_SIZE = (0.6, 0.2), (1.2, 1.2)
_MOST_FACES, _LOW = 3, 0.03  # metres
_LEVEL = np.cos(np.radians(15))
_LEVEL_IN_PICTURE = 0.35  # with no gravity: how far its normal must point up the picture


def plane_points(depth: Depth, mask: np.ndarray, most: int) -> np.ndarray | None:
    """At most `most` points, (n, 3), of the wide plane that the mask shows, if it shows one."""
    points = depth.points(*some_of(mask & depth.valid, most))
    if not np.linalg.norm(np.ptp(points, axis=0)) >= _LEAST_LEVEL_SIZE[0]:
        return None
    plane = largest_plane(replace(depth, up=None), mask)  # a wall will do too
    if plane is None:
        return None
    heights = plane.heights(points)
    is_on = np.abs(heights) < 2 * depth_noise(points[:, 2])  # type: ignore[arg-type]
    if is_on.mean() < _LEAST_SHARE:
        return None
    points = (points - heights[:, None] * plane.normal)[is_on]
    axes = np.linalg.eigh(np.cov(points.T))[1][:, :0:-1]  # the longest, then the next
    size = np.ptp(np.percentile(points @ axes, [1, 99], axis=0), axis=0)
    least = _LEAST_LEVEL_SIZE if _is_level(plane, depth.up) else _LEAST_OTHER_SIZE
    return points if (size >= least).all() else None


def level_top(depth: Depth, mask: np.ndarray) -> np.ndarray | None:
    """The pixels of the mask that lie in a level plane with little of the mask above it."""
    mask = mask & depth.valid
    points, left = depth.points(*np.nonzero(mask)), mask.copy()
    for _ in range(_MOST_FACES):  # its front may be larger than its top
        if (plane := largest_plane(depth, left)) is None:
            return None
        heights, face = plane.heights(points), np.zeros_like(mask)
        face[mask] = np.abs(heights) < 2 * depth_noise(points[:, 2])  # type: ignore[arg-type]
        if _is_level(plane, depth.up) and np.mean(heights > _LOW) < 0.5:
            return face
        left &= ~face
    return None


def _is_level(plane: Plane, up: np.ndarray | None) -> bool:
    return bool(-plane.normal[1] > _LEVEL_IN_PICTURE if up is None else plane.normal @ up > _LEVEL)
