"""The places that only dropped views showed. While there are any, nothing can be denied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.objects.landmarks import DRIFT
from sesame_ros.vision.depth import sample
from sesame_ros.vision.lens import project
from sesame_ros.vision.poses import moved

_SPOTS = np.stack(np.meshgrid(np.linspace(0.04, 0.96, 7), np.linspace(0.04, 0.96, 5)), -1)
_UNREAD = 2.0  # metres, for a view with no depth at all
_FARTHER = 1.5  # times the distance that a place was seen from: a view that does not replace it
_MOST_POINTS = 20_000


@dataclass
class Forgotten:
    # (n, 5): x, y, z in the map, the distance it was seen from, and the keyframe's `travelled`
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))
    is_beyond_recall: bool = False  # too many places to keep track of

    def __bool__(self) -> bool:
        return self.is_beyond_recall or bool(len(self.points))

    def add(self, dropped: Keyframe, kept: Sequence[Keyframe]) -> None:
        """What the dropped view showed, and none of those later ones does."""
        points = _points_of(dropped)
        for keyframe in kept:
            points = _unseen_in(keyframe, points)
        self.points = np.vstack([self.points, points])
        self.is_beyond_recall |= len(self.points) > _MOST_POINTS
        if self.is_beyond_recall:
            self.points = self.points[:0]

    def revisit(self, keyframe: Keyframe) -> None:
        self.points = _unseen_in(keyframe, self.points)

    def move(self, change_at: Callable[[float], np.ndarray]) -> None:
        points = self.points.copy()
        for travelled in np.unique(points[:, 4]):
            rows = points[:, 4] == travelled
            points[rows, :3] = moved(points[rows, :3], change_at(travelled))
        self.points = points


def _points_of(keyframe: Keyframe) -> np.ndarray:
    spots = _SPOTS.reshape(-1, 2)
    metres = sample(keyframe.millimetres, spots) / 1000
    metres[metres == 0] = np.median(metres[metres > 0]) if metres.any() else _UNREAD
    points = np.column_stack([keyframe.camera.rays(spots) * metres[:, None], metres])
    travelled = np.full(len(spots), keyframe.travelled)
    rows = np.column_stack([moved(points, keyframe.pose), metres, travelled])
    return rows[np.isfinite(rows).all(1)]


def _unseen_in(keyframe: Keyframe, points: np.ndarray) -> np.ndarray:
    ahead = (points[:, :3] - keyframe.pose[:3, 3]) @ keyframe.pose[:3, :3]
    near = np.flatnonzero((ahead[:, 2] > 0) & (ahead[:, 2] < _FARTHER * points[:, 3]))
    if not len(near):
        return points
    spots = project(keyframe.camera, ahead[near])
    read = sample(keyframe.millimetres, spots) / 1000
    is_hidden = (read > 0) & (read < 0.9 * ahead[near, 2] - DRIFT)
    return np.delete(points, near[((spots > 0) & (spots < 1)).all(1) & ~is_hidden], 0)
