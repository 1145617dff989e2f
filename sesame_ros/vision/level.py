"""A depth image as points in a level frame, and as maps seen from above."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from sesame_ros.vision.depth import Depth, grown, some_of
from sesame_ros.vision.support import Plane, depth_noise, find_support, largest_plane

_MOST_PIXELS = 640 * 480
NOTHING = -1e3  # the height of a cell with no point in it


class LevelView:
    """Its frame has the origin under the camera, z up, and x towards the image's right.

    z is 0 on `ground`. Every mask that it takes may have any size, and those it gives have its own.
    """

    def __init__(self, depth: Depth, ground: Plane) -> None:
        self.depth = depth = _smoothed(depth)
        up = ground.normal
        right = np.array([1.0, 0, 0]) if abs(up[0]) < 0.9 else np.cross([0, 0, 1], up)
        ahead = np.cross(up, right) / np.linalg.norm(np.cross(up, right))
        self.to_camera = np.eye(4)  # the pose of this frame in the camera's
        self.to_camera[:3] = np.column_stack([np.cross(ahead, up), ahead, up, -ground.offset * up])
        self.from_camera = np.linalg.inv(self.to_camera)
        self.eye = self.from_camera[:3, 3]
        rays = _all_rays(depth) @ self.to_camera[:3, :3].astype(np.float32)
        self.valid = depth.valid & np.isfinite(rays[..., 0])
        self.rays = rays  # (height, width, 3), each as long as a metre of depth
        self.points = rays * depth.metres[..., None] + self.eye.astype(np.float32)

    def fitted(self, mask: np.ndarray) -> np.ndarray:
        size = self.valid.shape[::-1]
        return cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0

    def noise_at(self, point: np.ndarray) -> float:
        return depth_noise(float(np.linalg.norm(point - self.eye)))

    def pixel_at(self, point: np.ndarray) -> float:
        """The width of a pixel there, in metres."""
        return float(np.linalg.norm(point - self.eye) / self.depth.camera.fx / self.valid.shape[1])

    def under(self, points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """(n,): the value of `pixels` where each of (n, 3) points appears; 0 out of view."""
        return self.depth.under((points - self.eye) @ self.from_camera[:3, :3], pixels)

    def behind(self, points: np.ndarray) -> np.ndarray:
        """(n,) metres by which each lies behind what is seen: under 0 in free space, else NaN."""
        read = self.under(points, self.depth.metres)
        return np.where(read > 0, (points - self.eye) @ self.from_camera[:3, 2] - read, np.nan)

    @cached_property
    def solid(self) -> np.ndarray:
        """The pixels that were read, less those that hang between a near and a far surface."""
        metres = self.depth.metres
        limit = 0.5 * depth_noise(1.0) + 6 * metres / (self.depth.camera.fx * metres.shape[1])
        square = np.ones((3, 3), np.uint8)
        nearer = metres - cv2.erode(np.where(self.valid, metres, np.float32(1e3)), square)
        return self.valid & ((nearer < limit) | (cv2.dilate(metres, square) - metres < limit))


def ground_under(depth: Depth, mask: np.ndarray) -> tuple[Plane, bool] | None:
    """A level plane for a masked thing, and whether it was seen. None if gravity is unknown."""
    size = depth.metres.shape[::-1]
    mask = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    inner = grown(mask, -2) & depth.valid
    pixels = inner if np.count_nonzero(inner) > 50 else mask & depth.valid
    points = depth.points(*some_of(pixels, 2000)) if pixels.any() else np.empty((0, 3))
    points = points[np.isfinite(points).all(1)]
    if not len(points):
        return None
    if support := find_support(depth, mask, points):
        return support, True
    if depth.up is not None:
        return Plane(depth.up, -float(np.percentile(points @ depth.up, 1))), False
    # A camera on a wrist may be any way up.
    if largest := largest_plane(depth):
        support = find_support(replace(depth, up=largest.normal), mask, points)
    return (support, True) if support else None


@dataclass(frozen=True)
class Grid:
    """Square cells over x and y. Its maps are indexed [x, y]."""

    corner: np.ndarray  # (2,) the middle of the first cell
    cell: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, points: np.ndarray, margin: float | tuple[float, float], cell: float) -> Grid:
        x, y = points[:, 0], points[:, 1]
        low, high = np.subtract([x.min(), y.min()], margin), np.add([x.max(), y.max()], margin)
        across, along = np.ceil((high - low) / cell).astype(int) + 1
        return cls(low, cell, (across, along))

    def cells(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indices of (..., 2 or 3) points; those outside go to the nearest edge."""
        x, y = (self._index(points, axis).clip(0, self.shape[axis] - 1) for axis in (0, 1))
        return x, y

    def _index(self, points: np.ndarray, axis: int) -> np.ndarray:
        return np.rint((points[..., axis] - self.corner[axis]) / self.cell).astype(int)

    def holds(self, points: np.ndarray) -> np.ndarray:
        x, y = self._index(points, 0), self._index(points, 1)
        return (x >= 0) & (x < self.shape[0]) & (y >= 0) & (y < self.shape[1])

    def centres(self, chosen: np.ndarray) -> np.ndarray:
        """(n, 2) of the true cells."""
        return np.argwhere(chosen) * self.cell + self.corner

    def heights(self, points: np.ndarray, bridge: float = 0.0) -> np.ndarray:
        """The highest z in each cell, or NOTHING. Gaps narrower than `bridge` are filled."""
        rows, columns = self.shape[0] + 2, self.shape[1] + 2  # a border takes what is outside
        x, y = (self._index(points, axis).clip(-1, self.shape[axis]) + 1 for axis in (0, 1))
        heights = np.full(rows * columns, NOTHING, np.float32)
        np.maximum.at(heights, x * columns + y, points[:, 2].astype(np.float32))
        heights = heights.reshape(rows, columns)[1:-1, 1:-1]
        square = np.ones((2 * round(bridge / self.cell / 2) + 1,) * 2, np.uint8)
        return cv2.morphologyEx(heights, cv2.MORPH_CLOSE, square)

    def covered(self, points: np.ndarray, bridge: float = 0.0) -> np.ndarray:
        return self.heights(points, bridge) > NOTHING

    def distances(self, chosen: np.ndarray) -> np.ndarray:
        """Metres from each cell to the nearest true one, up to 10."""
        cells = cv2.distanceTransform((~chosen).astype(np.uint8), cv2.DIST_L2, 5)
        return np.minimum(cells * self.cell, 10)

    def hull(self, points: np.ndarray) -> np.ndarray:
        """The cells within the points' convex outline."""
        filled = np.zeros(self.shape, np.uint8)
        corners = np.column_stack(self.cells(points)[::-1]).astype(np.int32)
        return cv2.fillConvexPoly(filled, cv2.convexHull(corners), 1) > 0


def thinned(points: np.ndarray, spacing: float) -> np.ndarray:
    """One of (n, 3) points from each cube of that side."""
    cubes = np.floor(points / spacing).astype(np.int64) @ (1, 1 << 20, 1 << 40)
    return points[np.unique(cubes, return_index=True)[1]]


def turn_about_z(angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _smoothed(depth: Depth) -> Depth:
    """At a size that is quick to work on, and with the speckle averaged out, but not the edges."""
    metres = np.where(depth.valid, depth.metres, 0).astype(np.float32)
    if (scale := (_MOST_PIXELS / metres.size) ** 0.5) < 0.9:
        metres = cv2.resize(metres, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
    # A stereo camera's noise is about even in this measure, near and far.
    even = np.where(metres > 0, np.arctan(0.9 * metres), np.float32(-1))
    even = cv2.bilateralFilter(even, 5, 0.004, 2.0)
    return replace(depth, metres=np.where(metres > 0, np.tan(even) / 0.9, 0).astype(np.float32))


def _all_rays(depth: Depth) -> np.ndarray:
    """(height, width, 3). A lens bends rays smoothly, so every fourth is enough to work out."""
    height, width = depth.metres.shape
    columns, rows = (np.linspace(0, 1, side // 4 + 2) for side in (width, height))
    places = np.stack(np.meshgrid(columns, rows), -1)
    coarse = depth.camera.rays(places.reshape(-1, 2)).reshape(places.shape).astype(np.float32)
    x, y = np.meshgrid(
        ((np.arange(width) + 0.5) / width * (len(columns) - 1)).astype(np.float32),
        ((np.arange(height) + 0.5) / height * (len(rows) - 1)).astype(np.float32),
    )
    return np.dstack([cv2.remap(coarse, x, y, cv2.INTER_LINEAR), np.ones_like(x)])
