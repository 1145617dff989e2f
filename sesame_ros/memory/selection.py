"""Which of a camera's frames become keyframes: the sharpest, once the view has changed."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.errors import SesameError
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.poses import separation

STEP_METRES, STEP_DEGREES = 0.3, 20.0
_WINDOW = 0.4  # seconds of frames to choose the sharpest from
_REVISIT = 15.0  # seconds after which a place is worth another keyframe
_CHECK_EVERY = 1.0  # seconds between looks for a change, from a pose that has a keyframe
_SAME_POSE = 0.01, 0.5  # metres, degrees
_CHANGED_SHARE, _CHANGED_LEVELS = 0.002, 40
_KEPT = 2000
Pixels = Callable[[], tuple[np.ndarray, Depth]]


@dataclass
class _Taken:
    pose: np.ndarray
    seconds: float
    thumbnail: np.ndarray


class Selector:
    def __init__(self, metres: float = STEP_METRES, degrees: float = STEP_DEGREES) -> None:
        self._metres, self._degrees = metres, degrees
        self._taken: deque[_Taken] = deque(maxlen=_KEPT)
        self._best: tuple[float, _Taken, Callable[[], Keyframe]] | None = None
        self._opened = _Taken(np.eye(4), 0.0, np.empty(0))
        self._checked, self._interval = -np.inf, _CHECK_EVERY

    def offer(self, pixels: Pixels, pose: np.ndarray, stamp: int, frame_id: str) -> Keyframe | None:
        """The keyframe that this frame completes, if any. Most frames are never decoded."""
        seconds, done = stamp / 1e9, None
        if self._best and (
            not 0 <= seconds - self._opened.seconds < _WINDOW
            or self._steps(pose, [self._opened])[0] > 0.5
        ):
            done = self.flush()
        is_new, twin = (True, None) if self._best else self._novelty(pose, seconds)
        if twin and abs(seconds - self._checked) >= self._interval:
            self._checked = seconds
        elif not is_new:
            return done
        try:
            image, depth = pixels()
        except SesameError:
            if done:  # the next frame will tell of the fault, if it lasts
                return done
            raise
        taken = _Taken(pose, seconds, cv2.resize(image, (80, 60), interpolation=cv2.INTER_AREA))
        is_blank = np.ptp(taken.thumbnail, axis=(0, 1)).max() < 8  # it would prove nothing absent
        is_same = twin is not None and not _differ(taken.thumbnail, twin.thumbnail)
        if twin:  # a busy scene before a still camera must not outrun the index
            self._interval = _CHECK_EVERY if is_same else min(2 * self._interval, _REVISIT)
        if is_blank or is_same:
            return done
        if not self._best:
            self._opened = taken
        if (score := sharpness(image)) > (self._best[0] if self._best else -1):
            self._best = score, taken, lambda: Keyframe.of(image, depth, pose, stamp, frame_id)
        return done

    def flush(self) -> Keyframe | None:
        """The best frame so far, when no more are coming."""
        best, self._best = self._best, None
        if best is None:
            return None
        self._taken.append(best[1])
        return best[2]()

    def _steps(self, pose: np.ndarray, others: list[_Taken]) -> np.ndarray:
        metres, degrees = separation(pose, np.array([each.pose for each in others]))
        return np.maximum(metres / self._metres, degrees / self._degrees)

    def _novelty(self, pose: np.ndarray, seconds: float) -> tuple[bool, _Taken | None]:
        """Whether the pose calls for a keyframe; or else the last one from just here, if any."""
        if not (taken := list(self._taken)):
            return True, None
        near = [taken[index] for index in np.flatnonzero(self._steps(pose, taken) < 1)]
        if not near:
            return True, None
        metres, degrees = separation(pose, np.array([each.pose for each in near]))
        if len(same := np.flatnonzero((metres < _SAME_POSE[0]) & (degrees < _SAME_POSE[1]))):
            return False, near[same[-1]]
        return all(abs(seconds - each.seconds) > _REVISIT for each in near), None


def sharpness(image: np.ndarray) -> float:
    """Comparable only between frames of much the same view."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    scale = min(320 / max(grey.shape), 1)
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return float(cv2.Laplacian(small, cv2.CV_32F).var())


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    change = one.astype(np.float32) - other
    change -= np.median(change, axis=(0, 1))  # the exposure wanders
    return bool((np.abs(change).max(2) > _CHANGED_LEVELS).mean() > _CHANGED_SHARE)
