"""How SLAM's corrections of the map, as tf shows them, move what was seen before.

tf tells only where odom now lies in the map. That creeps as odometry drifts, while the map and all
that was placed in it stand still. A change that drift cannot explain, as at a loop closure, means
that the last stretch was misplaced. So recent views move with the robot, and the start of a long
loop stays, as in a pose graph.
"""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from sesame_ros.vision.poses import separation
from sesame_ros.vision.viewpoints import Localisation

_LEVER = 2.0  # metres: a turn counts as what it does to a thing this far off
_DRIFT_RATE, _MOST_DRIFT = 0.05, 0.1  # of the motion; metres in one step
_JUMP = 0.08  # metres beyond drift
# Metres of path that move wholly: per metre of the correction, at least, and at most.
_REACH, _LEAST_REACH, _MOST_REACH = 30.0, 10.0, 1e4
_ORIGIN = 0.5  # metres from it, where odometry has just started


@dataclass(frozen=True)
class Correction:
    change: np.ndarray  # (4, 4) in the map
    robot: np.ndarray  # (3,) where it was believed to be
    travelled: float  # metres, by then
    reach: float  # metres of path before that which move wholly; as many again move in part

    def at(self, travelled: float) -> np.ndarray:
        """(4, 4): the change for what was seen when the robot had come that far."""
        share = min(max(2 - (self.travelled - travelled) / self.reach, 0), 1)
        if share in (0, 1):
            return self.change if share else np.eye(4)
        part, turn = np.eye(4), self.change[:3, :3]
        part[:3, :3] = cv2.Rodrigues(share * cv2.Rodrigues(np.ascontiguousarray(turn))[0])[0]
        shift = turn @ self.robot + self.change[:3, 3] - self.robot
        part[:3, 3] = self.robot + share * shift - part[:3, :3] @ self.robot
        return part


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    metres, degrees = separation(one, other[None])
    return float(metres[0] + _LEVER * np.radians(degrees[0]))


@dataclass
class Odometer:
    """Follows one robot's localisations, and tells corrections from drift and from restarts."""

    travelled: float = 0.0  # metres
    run: str = ""  # names one unbroken odometry
    last: Localisation | None = None
    settled: np.ndarray = field(default_factory=lambda: np.eye(4))  # odom, as the views have it
    was_interrupted: bool = False  # so odometry may have started anew unseen
    _drift: float = 0.0  # metres that odometry may have drifted from `settled`

    def restarts_at(self, now: Localisation) -> bool:
        """Whether odometry has started anew, so that its place in the map corrects nothing."""
        if (last := self.last) is None or last.odom != now.odom:
            return True
        step = _distance(last.in_odom, now.in_odom)
        change = _distance(last.odom_pose @ now.in_odom, now.pose)
        is_at_origin = np.hypot(*now.in_odom[:2, 3]) < _ORIGIN
        if self.was_interrupted:
            return bool(is_at_origin or min(step, change) > _JUMP)
        is_cancelled = change > 1 and _distance(last.pose, now.pose) < change / 5
        leap = np.linalg.norm(now.in_odom[:3, 3] - last.in_odom[:3, 3])
        return bool(is_cancelled or (is_at_origin and leap > 2 * _ORIGIN))

    def follow(self, now: Localisation) -> Correction | None:
        restarts, last = self.restarts_at(now), self.last
        self.last, self.was_interrupted = now, False
        if restarts or last is None:
            self.travelled += 2 * _MOST_REACH  # out of every later correction's reach
            self.run, self.settled, self._drift = uuid.uuid4().hex, now.odom_pose, 0.0
            return None
        self.travelled += float(np.linalg.norm(now.in_odom[:3, 3] - last.in_odom[:3, 3]))
        self._drift += min(_DRIFT_RATE * _distance(last.in_odom, now.in_odom), _MOST_DRIFT)
        size, correction = _distance(self.settled @ now.in_odom, now.pose), None
        if size > self._drift + _JUMP:
            correction = Correction(
                now.odom_pose @ np.linalg.inv(self.settled),
                (self.settled @ now.in_odom)[:3, 3],
                self.travelled,
                min(max(_REACH * size, _LEAST_REACH), _MOST_REACH),
            )
        if correction or size <= self._drift:
            self.settled, self._drift = now.odom_pose, 0.0
        return correction

    def to_json(self) -> dict[str, Any]:
        last = self.last and {name: np.asarray(it).tolist() for name, it in vars(self.last).items()}
        about = {"travelled": self.travelled, "run": self.run}
        return about | {"last": last, "settled": self.settled.tolist()}

    @classmethod
    def from_json(cls, about: dict[str, Any]) -> Odometer:
        if last := about["last"]:
            poses = {it: np.array(last[it], float).reshape(4, 4) for it in ("odom_pose", "in_odom")}
            last = Localisation(**last | poses)
        settled = np.array(about["settled"], float).reshape(4, 4)
        return cls(float(about["travelled"]), about["run"], last, settled, was_interrupted=True)
