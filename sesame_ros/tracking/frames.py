"""The recent frames, in a bounded buffer, and how the camera moved between them."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

MAX_SIDE = 960  # larger frames are tracked at this size
MAX_FRAMES = 64
_MOTION_SIDE = 256
_MIN_CORNERS = 8


def fitted(image: np.ndarray, side: int) -> np.ndarray:
    """Shrunk, if its long side is over `side`."""
    if (scale := side / max(image.shape[:2])) >= 1:
        return image
    size = [max(round(each * scale), 1) for each in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


@dataclass(eq=False)
class Frame:
    image: np.ndarray  # (height, width, 3) uint8 RGB, at most MAX_SIDE
    time: float  # seconds; later frames have later times
    cache: dict[Any, Any] = field(default_factory=dict)  # of motions that end in this frame

    @property
    def size(self) -> np.ndarray:
        return np.array(self.image.shape[1::-1])

    @cached_property
    def _grey(self) -> np.ndarray:
        grey = cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)
        while max(grey.shape) > _MOTION_SIDE:
            grey = cv2.pyrDown(grey)
        return grey

    def motion_since(self, before: Frame) -> np.ndarray:
        """(3, 3): the shift, turn and zoom that take the earlier frame's pixels to this one's."""
        if (key := ("camera", before.time)) not in self.cache:
            motion = _similarity(before._grey, self._grey)
            motion[:2, 2] *= self.image.shape[1] / self._grey.shape[1]
            self.cache[key] = motion
        return self.cache[key]


def _similarity(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    starts = cv2.goodFeaturesToTrack(before, 50, 0.005, 12)
    if starts is None or before.shape != after.shape:
        return np.eye(3)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, None, winSize=(13, 13))
    if found.sum() < _MIN_CORNERS:
        return np.eye(3)
    motion, agree = cv2.estimateAffinePartial2D(
        starts[found > 0], ends[found > 0], ransacReprojThreshold=2.0
    )
    if motion is None or agree.sum() < _MIN_CORNERS:
        return np.eye(3)
    return np.vstack([motion, (0, 0, 1)])


class Buffer:
    """When full it thins itself evenly, so it spans any wait. Any thread may use it."""

    def __init__(self) -> None:
        self._frames: list[Frame] = []
        self._lock = threading.Lock()

    def append(self, frame: Frame) -> None:
        with self._lock:
            self._frames.append(frame)
            if len(self._frames) > MAX_FRAMES:
                times = np.array([each.time for each in self._frames])
                del self._frames[1 + int((times[2:] - times[:-2]).argmin())]

    def after(self, time: float) -> list[Frame]:
        with self._lock:
            return [each for each in self._frames if each.time > time]

    def forget_until(self, time: float) -> None:
        with self._lock:
            self._frames = [each for each in self._frames if each.time > time]
