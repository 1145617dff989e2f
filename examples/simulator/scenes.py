"""Seeded arrangements of things, and of a camera that looks at them. The table's top is z = 0."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from simulator.things import Thing

TABLE = np.array([0.55, 0.45])  # half of each side, in metres
_DIRECTIONS = np.array([(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 48)])


@dataclass
class Laid:
    thing: Thing
    rotation: Rotation
    position: np.ndarray  # (3,)

    @classmethod
    def at(cls, thing: Thing, x: float, y: float, yaw: float, lying: bool = False) -> Laid:
        corners = np.vstack(thing.hulls)
        rotation = Rotation.from_euler("z", yaw)
        if lying:  # on its broadest side
            hull = ConvexHull(corners)
            sides = hull.equations[np.abs(hull.equations[:, 2]) < 0.2, :3]
            down = sides[np.ptp(corners @ sides.T, axis=0).argmin()]
            rotation = rotation * Rotation.align_vectors([[0, 0, -1]], [down])[0]
        return cls(thing, rotation, np.array([x, y, 0.001 - rotation.apply(corners)[:, 2].min()]))

    def gap(self, other: Laid) -> float:
        """Between their outlines, seen from above; negative if they overlap."""
        return float((self._reach().min(0) - other._reach().max(0)).max())

    def _reach(self) -> np.ndarray:
        corners = self.rotation.apply(np.vstack(self.thing.hulls)) + self.position
        return corners[:, :2] @ _DIRECTIONS.T


@dataclass
class Layout:
    things: list[Laid]
    camera: np.ndarray  # (4, 4) its optical frame, on the table


def camera_pose(pitch: float, azimuth: float, distance: float, roll: float = 0.0) -> np.ndarray:
    """It looks at the table's middle. Angles are in degrees; a pitch of 90 is straight down."""
    turn = Rotation.from_euler("ZXZ", [azimuth, -90 - pitch, roll], degrees=True).as_matrix()
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn, (0, 0, 0.03) - distance * turn[:, 2]
    return pose


def random_layout(
    rng: np.random.Generator, target: Thing, others: list[Thing], neighbours: list[Thing]
) -> Layout:
    """`others` keep 8 cm from everything. Each of `neighbours` is 1 to 4 cm from the target."""

    def anywhere(thing: Thing, spread: float) -> Laid:
        x, y = rng.uniform(-spread, spread, 2) * (1, 0.75)
        return Laid.at(thing, x, y, rng.uniform(0, 2 * np.pi), thing.can_lie and rng.random() < 0.3)

    laid = [anywhere(target, 0.15)]
    for thing in (*others, *neighbours):
        for attempt in range(300):
            new = anywhere(thing, 0.22 + attempt / 2000)
            if thing in neighbours:
                wanted = rng.uniform(0.01, 0.04)
                towards = (laid[0].position - new.position) * (1, 1, 0)
                for _ in range(4):
                    new.position += towards / np.linalg.norm(towards) * (new.gap(laid[0]) - wanted)
            if min(map(new.gap, laid)) >= (0.009 if thing in neighbours else 0.08):
                laid.append(new)
                break
    pitch, azimuth = rng.choice([30, 45, 60, 75, 88]), rng.uniform(-30, 30)
    return Layout(laid, camera_pose(pitch, azimuth, rng.uniform(0.7, 0.95), rng.uniform(-5, 5)))
