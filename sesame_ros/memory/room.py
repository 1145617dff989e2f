"""What a memory holds: keyframes within a limit, the objects found, and what it has forgotten."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import RLock

import numpy as np

from sesame_ros.memory.corrections import Correction, Odometer
from sesame_ros.memory.forgotten import Forgotten
from sesame_ros.memory.keyframes import MAX_KEYFRAMES, Keyframe
from sesame_ros.memory.selection import STEP_DEGREES, STEP_METRES
from sesame_ros.objects.identities import Identities
from sesame_ros.objects.ids import MEMORY_IDS
from sesame_ros.objects.landmarks import Landmark
from sesame_ros.vision.poses import separation
from sesame_ros.vision.viewpoints import Localisation

_STAND_INS = 8  # the nearest later views, which may show what a dropped one did


class Room:
    """Poses are in the fixed `frame`, whose z is up. Any thread may `add` and `follow`."""

    def __init__(self, frame: str, max_keyframes: int = MAX_KEYFRAMES) -> None:
        self.frame, self.max_keyframes = frame, max_keyframes
        self.signature = ""  # of what made the keyframes' features
        self.keyframes: tuple[Keyframe, ...] = ()  # oldest first
        self.objects = Identities(MEMORY_IDS)
        self.forgotten, self.odometer = Forgotten(), Odometer()
        self.lock = RLock()
        self.corrections = 0  # how many have been applied
        self._poses = np.empty((0, 4, 4))
        self._is_repeated = np.empty(0, bool)  # by a later keyframe
        self._count, self._is_held = 0, False
        self._due: list[tuple[Correction, int]] = []  # each with the last keyframe before it

    def add(self, keyframe: Keyframe) -> None:
        """At the limit, it drops the oldest view that a newer one repeats, or else the oldest."""
        with self.lock:
            keyframe.travelled = self.odometer.travelled
            self.restore(keyframe)
            self.forgotten.revisit(keyframe)
            if len(self.keyframes) > self.max_keyframes:
                self._drop(int(self._is_repeated.argmax()))

    def restore(self, keyframe: Keyframe) -> None:
        """Take a keyframe that it held before."""
        keyframe.number = self._count = self._count + 1
        self._is_repeated = np.append(self._is_repeated | (self._steps(keyframe.pose) < 1), False)
        self._poses = np.concatenate([self._poses, keyframe.pose[None]])
        self.keyframes += (keyframe,)

    def _steps(self, pose: np.ndarray) -> np.ndarray:
        metres, degrees = separation(pose, self._poses)
        return np.maximum(metres / STEP_METRES, degrees / STEP_DEGREES)

    def _drop(self, index: int) -> None:
        dropped, later = self.keyframes[index], self.keyframes[index + 1 :]
        nearest = np.argsort(self._steps(dropped.pose)[index + 1 :])[:_STAND_INS]
        self.forgotten.add(dropped, [later[each] for each in nearest])
        self._poses = np.delete(self._poses, index, 0)
        self._is_repeated = np.delete(self._is_repeated, index)
        self.keyframes = self.keyframes[:index] + later

    def follow(self, now: Localisation) -> None:
        """If the map has been corrected, all that it holds moves with it."""
        with self.lock:
            if correction := self.odometer.follow(now):
                self._due.append((correction, self._count))
                self._settle()

    @property
    def is_settled(self) -> bool:
        return not self._due

    @contextmanager
    def held(self) -> Iterator[None]:
        """Corrections wait meanwhile, so that a search has all its views in one map."""
        with self.lock:
            self._is_held = True
        try:
            yield
        finally:
            with self.lock:
                self._is_held = False
                self._settle()

    def _settle(self) -> None:
        while self._due and not self._is_held:
            self._apply(*self._due.pop(0))

    def _apply(self, correction: Correction, last: int) -> None:
        self.corrections += 1
        self.forgotten.move(correction.at)
        if not (keyframes := self.keyframes):
            return
        changes = [
            correction.at(it.travelled) if it.number <= last else np.eye(4) for it in keyframes
        ]
        self._poses = np.array(changes) @ self._poses
        for keyframe, pose in zip(keyframes, self._poses, strict=True):
            keyframe.pose = pose.copy()
        stamps = np.array([each.stamp for each in reversed(keyframes)])

        def change_of(landmark: Landmark) -> np.ndarray:
            """That of the view that showed it, or of the nearest in time if that was dropped."""
            return changes[-1 - int(np.abs(stamps - landmark.stamp).argmin())]

        self.objects.move(change_of)

    def snapshot(self) -> Room:
        """A copy that no other thread changes, with every correction applied."""
        with self.lock:
            copy = Room(self.frame, self.max_keyframes)
            copy.signature, copy._poses, copy._due = self.signature, self._poses, self._due[:]
            copy.keyframes = tuple(map(replace, self.keyframes))
            copy.objects = Identities(MEMORY_IDS, self.objects.next_id, self.objects.all())
            copy.forgotten, copy.odometer = replace(self.forgotten), replace(self.odometer)
        copy._settle()
        return copy

    def succeed(self, earlier: Room) -> None:
        """Take the place of another in a running memory. A client may still hold its ids."""
        self.objects.next_id = max(self.objects.next_id, earlier.objects.next_id)
        if not self.keyframes or self.odometer.run == earlier.odometer.run != "":
            settled = self.odometer.settled if self.keyframes else earlier.odometer.settled
            self.odometer = replace(earlier.odometer, settled=settled)
