"""Boxes for a motion planner: what the object stands on, and what else is near."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from sesame_ros.picking.body import Body
from sesame_ros.vision.depth import grown
from sesame_ros.vision.level import Grid, LevelView, thinned, turn_about_z

REACH = 0.4  # metres round the object and its place, in which things are obstacles
MOST_OBSTACLES = 48
_CELL = 0.008
_SLAB = 0.02  # the thickness given to the support
_SUPPORT_REACH = 1.5
_SMALLEST_PIECE = 0.04
_SAME_PLACE = 0.05
_MOST_REMEMBERED = 256


@dataclass(frozen=True)
class Obstacle:
    pose: np.ndarray  # (4, 4) of its centre; its z axis is up
    size: np.ndarray  # (3,) along its own axes
    label: str = ""
    id: str = ""

    def holds(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        own = (points - self.pose[:3, 3]) @ self.pose[:3, :3]
        return (np.abs(own) <= self.size / 2 + margin).all(1)


def find_support_box(view: LevelView, body: Body) -> Obstacle | None:
    """A slab whose top is the level surface that reaches the object."""
    is_level = view.solid & (np.abs(view.points[..., 2] - body.bottom) < view.noise_at(body.centre))
    points = view.points[is_level]
    grid = Grid.over(body.points, _SUPPORT_REACH, 2 * _CELL)
    covered = grown(grown(grid.covered(points, 4 * _CELL), -1), 1)
    footprint = grid.hull(body.points)
    labels = cv2.connectedComponents((covered | grown(footprint, 2)).astype(np.uint8))[1]
    joined = covered & (labels == labels[footprint][0])
    if not joined.any():
        return None
    return _box(grid.centres(joined | footprint), body.bottom - _SLAB, body.bottom)


def find_obstacles(
    view: LevelView, body: Body, spots: np.ndarray, keep_out: np.ndarray
) -> list[Obstacle]:
    """Near (n, 3) `spots`, nearest first. A box is split until it holds no `keep_out` point."""
    noise = view.noise_at(body.centre)
    is_other = view.solid & ~grown(body.mask, 3) & (view.points[..., 2] > 1.5 * noise)
    points = thinned(view.points[is_other], _CELL / 2)
    distances = np.linalg.norm(points[:, None] - spots, axis=2).min(1)
    points = points[distances < REACH]
    if not len(points):
        return []
    grid = Grid.over(points, 2 * _CELL, _CELL)
    labels = cv2.connectedComponents(grid.covered(points, 2 * _CELL).astype(np.uint8))[1]
    groups = labels[grid.cells(points)]
    boxes = [
        box
        for group in np.flatnonzero(np.bincount(groups) >= 12)
        for box in _boxes(points[groups == group], keep_out)
    ]
    boxes.sort(key=lambda box: np.linalg.norm(box.pose[:3, 3] - spots, axis=1).min())
    return boxes[:MOST_OBSTACLES]


def _boxes(points: np.ndarray, keep_out: np.ndarray) -> Iterator[Obstacle]:
    low, high = points[:, 2].min(), points[:, 2].max()
    box = _box(points[:, :2], 0.0, high)
    if low > 0.1 or box.holds(keep_out).any():  # there may be room beneath it, as under a shelf
        box = _box(points[:, :2], low if low > 0.02 else 0.0, high)
    if not (box.holds(keep_out).any() or _is_mostly_air(box, points)):
        yield box
    elif box.size.max() > _SMALLEST_PIECE and len(points) > 6:
        along = points @ box.pose[:3, :3]
        along = along[:, np.ptp(along, axis=0).argmax()]
        is_first = along < (along.min() + along.max()) / 2
        for half in (points[is_first], points[~is_first]):
            yield from _boxes(half, keep_out) if len(half) else ()


def _is_mostly_air(box: Obstacle, points: np.ndarray) -> bool:
    """As is one box round a bottle and the plate that touches it."""
    if box.size[:2].max() < 0.15 or box.size[2] < 0.08 or len(points) <= 6:
        return False
    grid = Grid.over(points, 0.1, 2 * _CELL)
    filled = (grid.heights(points, 0.1) - (box.pose[2, 3] - box.size[2] / 2)).clip(0)
    return bool(filled.sum() * grid.cell**2 < 0.45 * box.size.prod())


def _box(footprint: np.ndarray, bottom: float, top: float) -> Obstacle:
    centre, sides, degrees = cv2.minAreaRect(footprint.astype(np.float32))
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn_about_z(np.radians(degrees)), (*centre, (bottom + top) / 2)
    return Obstacle(pose, np.maximum([*sides, top - bottom], _CELL / 2))


class ObstacleNames:
    """Gives a box the id of the one that was in its place before, in one frame of reference."""

    def __init__(self, prefix: str, shift: float = 0.25) -> None:
        """Two views see different parts of a thing, so its box may move by `shift` of its size."""
        self._shift = shift
        self._new_ids = (f"{prefix}_{number}" for number in count(1))
        self._known: list[Obstacle] = []

    def name(self, boxes: list[Obstacle]) -> list[Obstacle]:
        apart = np.array([[self._apart(box, old) for old in self._known] for box in boxes])
        pairs = linear_sum_assignment(apart.reshape(len(boxes), len(self._known)).clip(0, 1))
        ids = {
            new: self._known[old].id for new, old in zip(*pairs, strict=True) if apart[new, old] < 1
        }
        named = [
            replace(box, id=ids.get(index) or next(self._new_ids))
            for index, box in enumerate(boxes)
        ]
        older = [old for old in self._known if old.id not in ids.values()]
        self._known = [*named, *older][:_MOST_REMEMBERED]
        return named

    def _apart(self, one: Obstacle, other: Obstacle) -> float:
        """Under 1, they are the same thing."""
        offset = np.abs((other.pose[:3, 3] - one.pose[:3, 3]) @ one.pose[:3, :3])
        return float(
            (offset / (_SAME_PLACE + self._shift * np.minimum(one.size, other.size.max()))).max()
        )
