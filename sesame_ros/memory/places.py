"""Where a box in one view is in the room, and what another view shows of that place."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.objects.landmarks import DRIFT
from sesame_ros.vision.depth import sample
from sesame_ros.vision.lens import project
from sesame_ros.vision.poses import moved
from sesame_ros.vision.support import depth_noise

_BEARING = 0.03  # radians by which two views' headings may disagree
_GRID = np.stack(np.meshgrid(*[np.linspace(0.25, 0.75, 7)] * 2), -1).reshape(-1, 2)
_MARGIN = 0.06  # of the frame: a thing nearer the edge may be cut, or outside after drift
# Times the distance that a place was seen from: a view as good, and one that proves nothing.
_AS_FAR, _FARTHER = 1.3, 1.8


class Sight(Enum):
    NONE = auto()  # out of view, hidden, or too far
    UNREAD = auto()  # in view, but with no depth, as black and shiny things often are
    FILLED = auto()  # some surface is there
    EMPTY = auto()  # the camera sees through where it was


@dataclass
class Place:
    """In the memory's frame, in metres."""

    centre: np.ndarray  # (3,) on the surface that was seen
    size: float  # the longer side of its box
    points: np.ndarray  # (n, 3) of that surface
    corners: np.ndarray  # (4, 3) of its box, as a card that faces the camera
    eye: np.ndarray  # (3,) where the camera was that saw it
    is_cut: bool  # by the frame's edge

    @cached_property
    def distance(self) -> float:
        return float(np.linalg.norm(self.centre - self.eye))

    def apart(self, other: Place) -> float:
        """Under 1, they may be one object. Two views of a large thing see different parts."""
        gap = float(np.linalg.norm(self.centre - other.centre))
        blur = _BEARING * max(self.distance, other.distance)
        return gap / (DRIFT + blur + 0.3 * (self.size + other.size))

    def apart_in(self, keyframe: Keyframe, box: np.ndarray) -> float:
        """As `apart`, from a box that has no depth, were it as far off as this place."""
        distance = (self.centre - keyframe.pose[:3, 3]) @ keyframe.pose[:3, 2]
        other = _place_at(keyframe, box, np.full(len(_GRID), distance)) if distance > 0.1 else None
        return self.apart(other) if other and self.is_as_large(other) else np.inf

    def is_as_large(self, other: Place) -> bool:
        small, large = sorted((self, other), key=lambda each: each.size)
        return small.is_cut or large.size < 2.5 * small.size

    def fit(self, keyframe: Keyframe, box: np.ndarray) -> float:
        """Intersection over union of a box in another view, and where this place appears there."""
        spots = project(keyframe.camera, moved(self.corners, np.linalg.inv(keyframe.pose)))
        own = np.concatenate([spots.min(0), spots.max(0)]).clip(0, 1)
        common = _common(own, box)
        return float(np.nan_to_num(common / max(_area(own) + _area(box) - common, 1e-9)))

    def angle_from(self, keyframe: Keyframe) -> float:
        """Degrees between its line of sight and that view's; inf if that is much farther off."""
        ray = self.centre - keyframe.pose[:3, 3]
        if (length := np.linalg.norm(ray)) > _AS_FAR * self.distance:
            return np.inf
        cosine = ray @ (self.centre - self.eye) / (length * self.distance)
        return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def box_containment(one: np.ndarray, other: np.ndarray) -> float:
    """Of two boxes x0, y0, x1, y1, as a share of the smaller."""
    return _common(one, other) / max(min(_area(one), _area(other)), 1e-9)


def _common(one: np.ndarray, other: np.ndarray) -> float:
    return _area(np.concatenate([np.maximum(one, other)[:2], np.minimum(one, other)[2:]]))


def _area(box: np.ndarray) -> float:
    return float(max(box[2] - box[0], 0) * max(box[3] - box[1], 0))


def place_of(keyframe: Keyframe, box: np.ndarray) -> Place | None:
    """From the nearer readings in the middle of the box, with no mask. None if there are none."""
    metres = sample(keyframe.millimetres, _middle(box)) / 1000
    return _place_at(keyframe, box, metres) if np.count_nonzero(metres) >= 4 else None


def _middle(box: np.ndarray) -> np.ndarray:
    return box[:2] + _GRID * (box[2:] - box[:2])


def _place_at(keyframe: Keyframe, box: np.ndarray, metres: np.ndarray) -> Place | None:
    read = np.sort(metres[metres > 0])
    distance = float(read[len(read) // 3])
    rays = keyframe.camera.rays(np.vstack([_middle(box), box[[[0, 1], [2, 1], [0, 3], [2, 3]]]]))
    rays = np.column_stack([rays, np.ones(len(rays))])
    size = float(np.nan_to_num(np.abs(rays[-1] - rays[-4]).max())) * distance
    kept = (metres > 0) & (np.abs(metres - distance) <= max(size / 2, 0.02))
    points = rays[:-4][kept] * metres[kept, None]
    if not np.isfinite(points).all():
        return None
    points, corners = (moved(each, keyframe.pose) for each in (points, rays[-4:] * distance))
    is_cut = bool(box.min() < 0.01 or box.max() > 0.99)
    return Place(points.mean(0), size, points, corners, keyframe.pose[:3, 3], is_cut)


def sight(keyframe: Keyframe, place: Place) -> Sight:
    turn, origin = keyframe.pose[:3, :3], keyframe.pose[:3, 3]
    centre = (place.centre - origin) @ turn
    if not 0.1 < centre[2] < _FARTHER * place.distance:
        return Sight.NONE
    if not (np.abs(project(keyframe.camera, centre[None]) - 0.5) < 0.5 - _MARGIN).all():
        return Sight.NONE
    points = (place.points - origin) @ turn
    read = sample(keyframe.millimetres, project(keyframe.camera, points)) / 1000
    beyond = (read - points[:, 2])[read > 0]
    if len(beyond) < len(points) / 2:
        return Sight.UNREAD
    # From behind, the object itself hides the surface that was seen.
    if np.mean(beyond < -(place.size + DRIFT / 2)) > 0.4:
        return Sight.NONE
    return (
        Sight.EMPTY if np.mean(beyond > 0.02 + 2 * depth_noise(centre[2])) > 0.7 else Sight.FILLED
    )
