"""The room from above: what the camera has seen of it, and where a robot's base can stand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sesame_ros.vision.depth import Depth
from sesame_ros.vision.level import Grid
from sesame_ros.vision.poses import moved

SIGHT = 3.0  # metres up to which a view is good for finding things
_CELL, _MOST_CELLS = 0.1, 600
_RAYS = 20, 40  # rows and columns that are taken of each view
_STEP_OVER = 0.15  # metres above the floor
_BASE_RADIUS = 0.25
_INSCRIBED = 99  # Nav2's cost of a cell from which the base touches an obstacle; 100 is in one


class PosedDepth(Protocol):
    """As the memory's keyframes are."""

    pose: np.ndarray  # (4, 4) of the optical frame, in a frame whose z is up

    @property
    def depth(self) -> Depth: ...


@dataclass(frozen=True)
class Costmap:
    """An OccupancyGrid as Nav2 fills it: from 0, free, to 100, and -1 where it is unknown."""

    costs: np.ndarray  # (height, width); a row runs along x
    resolution: float
    origin: np.ndarray  # (4, 4) of the first cell's outer corner, in the views' frame

    def at(self, places: np.ndarray) -> np.ndarray:
        """Of (..., 2) places. Beyond its edge it is -1."""
        own = (places - self.origin[:2, 3]) @ self.origin[:2, :2]
        cells = np.floor(own / self.resolution).astype(int)
        is_inside = ((cells >= 0) & (cells < self.costs.shape[::-1])).all(-1)
        cells = cells * is_inside[..., None]
        return np.where(is_inside, self.costs[cells[..., 1], cells[..., 0]], -1)


class FloorPlan:
    """Where a costmap is given, it alone says where the base can stand."""

    def __init__(self, views: Sequence[PosedDepth], costmap: Costmap | None = None) -> None:
        self.costmap = costmap
        self.eyes = np.array([view.pose[:3, 3] for view in views])
        self.half_angle = float(np.arctan(0.5 / views[-1].depth.camera.fx))  # of a view, sideways
        side = np.ptp(self.eyes[:, :2], axis=0).max() + 4 * SIGHT
        self.grid = grid = Grid.over(self.eyes, 2 * SIGHT, max(_CELL, side / _MOST_CELLS))
        self.seen = np.zeros(grid.shape, bool)
        shares = np.linspace(0.1, 1, round(SIGHT / _CELL))[:, None, None]
        surfaces = []
        for view, eye in zip(views, self.eyes, strict=True):
            surfaces.append(points := _points(view))
            rays = points[::3] - eye
            rays *= (SIGHT / np.linalg.norm(rays, axis=1, keepdims=True)).clip(0, 1)
            self.seen[grid.cells(eye + shares * rays)] = True
        points, eye_level = np.vstack(surfaces), np.median(self.eyes[:, 2])
        # The floor is at 0 in a robot's map, but a carried camera's map starts anywhere.
        floor = min(np.percentile(points[:, 2], 1), 0.0) if len(points) else 0.0
        points = points[(points[:, 2] > floor + _STEP_OVER) & (points[:, 2] < eye_level + 0.5)]
        self._clearances = grid.distances(grid.covered(points))
        self._walls = grid.covered(points[points[:, 2] > eye_level - 0.1], 3 * grid.cell)

    def cost(self, places: np.ndarray) -> np.ndarray:
        """From 0 to 1 for (n, 2) places, and inf where the base cannot stand."""
        if self.costmap:
            costs = self.costmap.at(places)
            return np.where((costs < 0) | (costs >= _INSCRIBED), np.inf, costs / _INSCRIBED)
        room = self._clearances[self.grid.cells(places)] - _BASE_RADIUS
        return np.where(room < 0, np.inf, (1 - room / _BASE_RADIUS).clip(0))

    def is_wall(self, places: np.ndarray) -> np.ndarray:
        """Whether (..., 2) places were seen to be too high for the camera to look over."""
        return self._walls[self.grid.cells(places)]


def _points(view: PosedDepth) -> np.ndarray:
    depth = view.depth
    spread = (np.linspace(0, n - 1, k) for n, k in zip(depth.metres.shape, _RAYS, strict=True))
    rows, columns = (each.astype(int).ravel() for each in np.meshgrid(*spread))
    is_read = depth.valid[rows, columns]
    points = depth.points(rows[is_read], columns[is_read]) if is_read.any() else np.empty((0, 3))
    return moved(points[np.isfinite(points).all(1)], view.pose)
