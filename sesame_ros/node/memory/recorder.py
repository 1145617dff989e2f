"""The camera's frames, once each has its depth and pose, into the memory."""

from __future__ import annotations

import time
from collections import deque
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sesame_ros.errors import SesameError
from sesame_ros.memory.walk import Walk
from sesame_ros.messages.camera import to_rgb
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.transforms import JUMP, TransformError

if TYPE_CHECKING:
    from sesame_ros.memory.views import Memory

_MOST_WAITING = 60
_PAUSE = 1.0  # seconds with no frame, after which the best so far is kept


class Recorder:
    """On the executor's thread."""

    def __init__(self, node: ManagedNode[Any], memory: Memory) -> None:
        self._log, self._parameters = node.get_logger(), node.parameters
        self._camera, self._transforms, self._memory = node.camera, node.transforms, memory
        self._waiting: deque[Frame] = deque(maxlen=_MOST_WAITING)
        self._walk, self._stamp, self._last_offer = self._new_walk(), 0, 0.0

    def _new_walk(self) -> Walk:
        settings = self._parameters.settings
        step = settings.step_metres, settings.step_degrees
        return Walk(self._memory.room, self._transforms, *step)

    def flush(self) -> None:
        """Take in the frames and the corrections of the map that have come."""
        self.advance()
        self._walk.flush()
        self._walk.catch_up()

    def on_frame(self) -> None:
        frame = self._camera.newest
        assert frame
        if 0 < frame.stamp < self._stamp - JUMP:
            self.advance()
            self._transforms.tree.doubt(frame.stamp)
        self._stamp = frame.stamp
        self._waiting.append(frame)

    def advance(self) -> None:
        if self._walk.room is not self._memory.room:  # loaded or cleared: every view is new again
            self._walk = self._new_walk()
        while self._waiting and self._take(self._waiting[0]):
            self._waiting.popleft()
        if time.monotonic() > self._last_offer + _PAUSE:
            self._walk.flush()
            self._walk.catch_up()
            self._last_offer = time.monotonic()

    def _take(self, frame: Frame) -> bool:
        """False while its depth or its transform may still come."""
        if frame.awaited and frame.is_recent():
            return False
        source, waited = frame.image.header.frame_id, time.monotonic() - frame.arrived_steady
        try:
            where = self._transforms.localise(self._memory.frame, source, frame.stamp, waited)
            self._last_offer = time.monotonic()
            self._walk.offer(partial(self._pixels, frame), where, frame.arrived)
        except SesameError as error:
            if isinstance(error, TransformError) and (
                waited < self._parameters.settings.transform_wait
            ):
                return False
            self._log.warning(f"Not remembering frames: {error}", throttle_duration_sec=10)
        return True

    def _pixels(self, frame: Frame) -> tuple[np.ndarray, Depth]:
        settings = self._parameters.settings
        image = to_rgb(frame.image, settings.max_megapixels)
        depth = frame.depth_for(image, settings)
        self._transforms.check_aligned(frame.image.header.frame_id, frame.depth.header.frame_id)
        return image, depth
