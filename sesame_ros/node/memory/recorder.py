"""The camera's frames, once each has its depth and pose, into the memory."""

from __future__ import annotations

import time
from collections import deque
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sesame_ros.errors import SesameError
from sesame_ros.memory.selection import Selector
from sesame_ros.messages.camera import to_rgb
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.transforms import TransformError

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
        self.forget()

    def forget(self) -> None:
        """So that the present view is new again."""
        settings = self._parameters.settings
        self._selector = Selector(settings.step_metres, settings.step_degrees)

    def flush(self) -> None:
        self.advance()
        self._keep_best()

    def _keep_best(self) -> None:
        if keyframe := self._selector.flush():
            self._memory.add(keyframe)

    def on_frame(self) -> None:
        assert self._camera.newest
        self._waiting.append(self._camera.newest)

    def advance(self) -> None:
        while self._waiting and self._take(self._waiting[0]):
            self._waiting.popleft()
        if (newest := self._camera.newest) and time.monotonic() > newest.arrived_steady + _PAUSE:
            self._keep_best()

    def _take(self, frame: Frame) -> bool:
        """False while its depth or its transform may still come."""
        if frame.awaited and frame.is_recent():
            return False
        try:
            name = frame.image.header.frame_id
            pose = self._transforms.lookup(self._memory.frame, name, frame.stamp)
            pixels = partial(self._pixels, frame)
            if keyframe := self._selector.offer(pixels, pose, frame.stamp, name):
                self._memory.add(keyframe)
        except SesameError as error:
            waited = time.monotonic() - frame.arrived_steady
            if isinstance(error, TransformError) and (
                waited < self._parameters.settings.transform_wait
            ):
                return False
            self._log.warning(f"Not remembering frames: {error}", throttle_duration_sec=10)
        return True

    def _pixels(self, frame: Frame) -> tuple[np.ndarray, Depth]:
        settings = self._parameters.settings
        image = to_rgb(frame.image, settings.max_megapixels)
        return image, frame.depth_for(image, settings)
