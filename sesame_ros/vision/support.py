"""The plane that an object stands on, from the depth round its mask."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from sesame_ros.vision.depth import Depth, grown, some_of

Metres = TypeVar("Metres", float, np.ndarray)
_TRIALS, _POINTS, _LEAST_POINTS = 300, 2000, 60
_LEAST_SHARE = 0.15  # of the points round the object
_OFF_GRAVITY = np.cos(np.radians(10))
# With no gravity, the camera is taken to be roughly upright, and to look level or downwards.
_USUAL_UP, _OFF_USUAL = np.array([0, -0.77, -0.64]), np.cos(np.radians(62))


@dataclass(frozen=True)
class Plane:
    normal: np.ndarray  # (3,) unit, towards the camera's side
    offset: float

    def heights(self, points: np.ndarray) -> np.ndarray:
        return points @ self.normal + self.offset

    @property
    def could_be_level(self) -> bool:
        """To a roughly upright camera."""
        return bool(self.normal @ _USUAL_UP > _OFF_USUAL)


def depth_noise(distance: Metres) -> Metres:
    """Metres by which a consumer depth camera's readings of a flat surface stray."""
    return 0.003 + 0.0025 * distance**2


def find_support(depth: Depth, mask: np.ndarray, points: np.ndarray) -> Plane | None:
    """`points` (n, 3) are the object's, and `mask` has the depth's shape."""
    middle, extent = np.median(points, 0), float(np.linalg.norm(np.ptp(points, axis=0)))
    around = _points_around(depth, mask, middle, extent + 0.15)
    if len(around) < _LEAST_POINTS:
        return None
    tolerance = depth_noise(middle[2])
    normals, offsets = _trial_planes(around)
    heights = around @ normals.T + offsets
    own = points[:: len(points) // 200 + 1] @ normals.T + offsets
    up, least = (_USUAL_UP, _OFF_USUAL) if depth.up is None else (depth.up, _OFF_GRAVITY)
    is_beneath = np.percentile(own, 10, axis=0) > -2 * tolerance
    is_close = own.min(0) < 1.5 * extent
    # A table has little just below it, where a plane through clutter has the table.
    below = ((heights < -2 * tolerance) & (heights > -0.1)).sum(0)
    votes = ((np.abs(heights) < tolerance).sum(0) - below / 2) * (normals @ up > least)
    votes = votes * is_beneath * is_close
    if depth.up is None:  # a wall behind the object also has it on its near side
        votes = votes * np.where(own.min(0) < 3 * tolerance, 1, 0.6)
        votes = votes * np.where(normals[:, 1] < -0.35, 1, 0.4)
    if votes.max() < _LEAST_SHARE * len(around) * (0.4 if depth.up is None else 1):
        return None
    plane = Plane(normals[votes.argmax()], offsets[votes.argmax()])
    for _ in range(2):
        plane = _fitted(around[np.abs(plane.heights(around)) < tolerance])
    return plane


def largest_plane(depth: Depth, within: np.ndarray | bool = True) -> Plane | None:
    """Among the pixels `within`. If gravity is known, only a level plane will do."""
    rows, columns = some_of(depth.valid & within, _POINTS)
    if len(rows) < _LEAST_POINTS:
        return None
    points = depth.points(rows, columns)
    points = points[np.isfinite(points).all(1)]
    if len(points) < _LEAST_POINTS:
        return None
    tolerance = depth_noise(float(np.median(points[:, 2])))
    normals, offsets = _trial_planes(points)
    is_on = np.abs(points @ normals.T + offsets) < tolerance
    votes = is_on.sum(0) * (
        normals.any(1) if depth.up is None else normals @ depth.up > _OFF_GRAVITY
    )
    if votes.max() < _LEAST_SHARE * len(points):
        return None
    plane = _fitted(points[is_on[:, votes.argmax()]])
    return _fitted(points[np.abs(plane.heights(points)) < tolerance])


def _trial_planes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normals and offsets of planes through three of the points each."""
    first, second, third = np.random.default_rng(0).choice(points, (3, _TRIALS))
    normals = np.cross(second - first, third - first)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= -np.sign((normals * first).sum(1, keepdims=True))
    return normals, -(normals * first).sum(1)


def _points_around(depth: Depth, mask: np.ndarray, middle: np.ndarray, reach: float) -> np.ndarray:
    focal = depth.camera.fx * mask.shape[1]
    row, column = (int(each.mean()) for each in np.nonzero(mask))
    half, window = int(focal * reach / middle[2]), np.zeros_like(mask)
    window[max(row - half, 0) : row + half, max(column - half, 0) : column + half] = True
    rows, columns = some_of(window & depth.valid & ~grown(mask, 3), 2 * _POINTS)
    if not len(rows):
        return np.empty((0, 3))
    around = depth.points(rows, columns)
    around = around[np.linalg.norm(around - middle, axis=1) < reach]
    return around[:: len(around) // _POINTS + 1]


def _fitted(points: np.ndarray) -> Plane:
    mean = points.mean(0)
    normal = np.linalg.eigh((points - mean).T @ (points - mean))[1][:, 0]
    normal = normal if normal @ mean < 0 else -normal
    return Plane(normal, float(-normal @ mean))
