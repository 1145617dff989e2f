"""An object's last known box in a frame that stands still."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sesame_ros.answer import Box3D
from sesame_ros.language.expression import Expression
from sesame_ros.vision.poses import moved, quaternion_of, rotation_of

DRIFT = 0.15  # metres by which two views' poses may disagree


@dataclass(frozen=True)
class Landmark:
    """In metres."""

    id: int
    label: str
    centre: list[float]
    orientation: list[float]
    size: list[float]
    stamp: int = 0  # of the image that showed it, in nanoseconds
    is_gone: bool = False

    @classmethod
    def of(cls, label: str, box: Box3D, stamp: int) -> Landmark:
        return cls(
            0, label, box.centre.tolist(), box.orientation.tolist(), box.size.tolist(), stamp
        )

    @property
    def box(self) -> Box3D:
        centre, orientation, size = map(np.array, (self.centre, self.orientation, self.size))
        return Box3D(centre, orientation, size, np.empty((0, 3)))

    def moved(self, pose: np.ndarray) -> Landmark:
        turn = quaternion_of(pose[:3, :3] @ rotation_of(self.orientation))
        centre = moved(np.array(self.centre), pose)
        return replace(self, centre=centre.tolist(), orientation=turn.tolist())

    def apart_after_drift(self, other: Landmark) -> float:
        """From 1 up, they are too far apart to be one object that has stayed where it stood."""
        gap = np.linalg.norm(np.subtract(self.centre, other.centre))
        return float(gap / (DRIFT + 0.3 * (max(self.size) + max(other.size))))

    def apart(self, other: Landmark) -> float:
        """Under 1, they are one object.

        Drift is allowed for only between two images, and where the names agree. Otherwise it must
        be just there and as large, or the mug beside it would take its id.
        """
        if (far := self.apart_after_drift(other)) >= 1:
            return far
        if not (self.stamp and self.stamp == other.stamp) and _agree(self.label, other.label):
            return far
        gap = np.linalg.norm(np.subtract(self.centre, other.centre))
        small, large = sorted((max(self.size), max(other.size)))
        return float(gap / (0.5 * small)) if large < 1.5 * small else np.inf


@lru_cache(256)
def _agree(one: str, other: str) -> bool:
    """As "the mug" and "a red mug" do, and "the red mug" and "the blue mug" do not."""
    fewer, more = sorted(
        ({*it.lower().split()} - {"the", "a", "an"} for it in (one, other)), key=len
    )
    return fewer <= more and len({Expression.parse(label).head for label in (one, other)}) == 1
