"""A moving camera's frames into a room, from topics or from a bag."""

from __future__ import annotations

from contextlib import suppress

from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.room import Room
from sesame_ros.memory.selection import Pixels, Selector
from sesame_ros.vision.transforms import JUMP, TransformError
from sesame_ros.vision.viewpoints import Localisation, Viewpoints

_MOST_DELAY = 10 * 10**9  # nanoseconds by which a frame may trail tf


class Walk:
    """Keyframes are chosen in odom, which never jumps, and placed by the map's last correction."""

    def __init__(self, room: Room, viewpoints: Viewpoints, *step: float) -> None:
        """`step` is the metres and degrees between keyframes."""
        self.room, self._viewpoints, self._step = room, viewpoints, step
        self._selector = Selector(*step)
        self._previous: Localisation | None = None  # of the last frame
        self._newest = self._restarted = 0  # stamps: the last followed; where odometry began

    def offer(self, pixels: Pixels, where: Localisation, arrived: int) -> None:
        """`arrived` dates a frame that has no stamp. Raises SesameError if it cannot be used."""
        previous = self._previous.stamp if self._previous else 0
        if 0 < where.stamp < max(previous - JUMP, self._newest - _MOST_DELAY):
            self.room.odometer.was_interrupted = True  # the clock went back
            self._newest = self._restarted = 0
        self._previous = where
        self._follow(where)
        if not 0 < where.stamp < self._restarted:
            stamp = where.stamp or arrived
            self._keep(self._selector.offer(pixels, where.in_odom, stamp, where.camera))

    def catch_up(self) -> None:
        """Follow the corrections that tf has reported since the last frame."""
        if last := self._previous or self.room.odometer.last:
            with suppress(TransformError):
                if stamp := self._viewpoints.tree.latest(self.room.frame, last.source):
                    self._follow(self._viewpoints.localise(self.room.frame, last.source, stamp))

    def flush(self) -> None:
        """Keep the best frame so far, when no more are coming."""
        self._keep(self._selector.flush())

    def _follow(self, now: Localisation) -> None:
        if 0 < now.stamp < self._newest:
            return
        if self.room.odometer.restarts_at(now):
            self.flush()
            self._selector = Selector(*self._step)
            self._restarted = now.stamp if self._previous else 0
        self._newest = now.stamp
        self.room.follow(now)

    def _keep(self, keyframe: Keyframe | None) -> None:
        if keyframe and (last := self.room.odometer.last):
            keyframe.pose = last.odom_pose @ keyframe.pose
            self.room.add(keyframe)
