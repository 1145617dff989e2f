"""What runs on the inference thread: decode the frame, ask the engine, add 3D, build messages."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import numpy as np

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.errors import SesameError
from sesame_ros.messages.camera import nanoseconds, to_intrinsics, to_metres, to_rgb
from sesame_ros.node import outputs
from sesame_ros.node.camera import Frame
from sesame_ros.node.parameters import Settings
from sesame_ros.options import Options
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.overlay import draw_overlay

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine, Scene

_NICENESS = 5


def _yield_to_the_executor() -> None:
    """With every core busy, goals must still be accepted at once. torch's threads inherit this."""
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _NICENESS)


class Worker:
    """Call its methods through `thread`."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "inference", _yield_to_the_executor)
        self.engine: Engine | None = None
        self._scene: Scene | None = None
        self._ahead: Scene | None = None

    def load(self, options: Options) -> None:
        from sesame_ros.engines.loading import load_engine

        engine = load_engine(options)
        engine.warm_up()
        self.engine = engine

    def unload(self) -> None:
        from sesame_ros.runtime.device import release_memory

        self.engine = self._scene = self._ahead = None
        release_memory()

    def _observe(self, frame: Frame, settings: Settings) -> Scene:
        """Scenes are recognised by their pixels: different frames can carry one stamp."""
        assert self.engine
        image = to_rgb(frame.image, settings.max_megapixels)
        for scene in (self._ahead, self._scene):
            if scene and np.array_equal(scene.image, image):
                return scene
        return self.engine.observe(image)

    def look_ahead(self, frame: Frame, settings: Settings, progress: Progress) -> None:
        assert self.engine
        scene = self._observe(frame, settings)
        self.engine.look_ahead(scene, progress)
        self._ahead = scene

    def answer(
        self,
        query: Query,
        frame: Frame,
        settings: Settings,
        progress: Progress,
        watched: Collection[str],
    ) -> dict[str, Any]:
        """The messages to publish, by topic. The costly ones are made only if `watched`."""
        assert self.engine
        self.engine.thresholds = settings.thresholds
        self.engine.max_characters = settings.max_characters
        self._scene = scene = self._observe(frame, settings)
        answer, header = self.engine.ask(scene, query, progress), frame.image.header
        if answer.instances or answer.alternatives:
            progress.enter("locate")
            _add_3d(answer, frame, settings)
        messages = {"answer": outputs.answer_message(answer, header)}
        if answer.outcome is Outcome.ERROR:
            return messages
        if answer.outcome is Outcome.ABSENT:
            messages["correction"] = outputs.correction_message(messages["answer"])
        makers = {
            "overlay": lambda: outputs.image_message(draw_overlay(scene.image, answer), header),
            "points": lambda: outputs.points_message(answer, header),
            "markers": lambda: outputs.markers_message(answer, header),
            "detections": lambda: outputs.detections_message(answer, header),
        }
        messages["mask"] = outputs.image_message(answer.mask, header)
        return messages | {topic: make() for topic, make in makers.items() if topic in watched}


def _add_3d(answer: Answer, frame: Frame, settings: Settings) -> None:
    frame.wait_for_depth(settings.max_depth_offset)
    depth, info, size = frame.depth, frame.info, (answer.image_width, answer.image_height)
    try:
        if depth is None or info is None:
            raise SesameError(f"there is no {'depth' if depth is None else 'camera_info'}")
        stamped = frame.stamp and nanoseconds(depth.header.stamp)
        if stamped and frame.offset(depth) > settings.max_depth_offset:
            raise SesameError(
                f"the nearest depth is {frame.offset(depth):.2f} s off (max_depth_offset)"
            )
        locate(answer, to_metres(depth, *size), to_intrinsics(info, *size))
    except SesameError as error:
        answer.warnings.append(f"no 3D: {error}")
        return
    ours, theirs = frame.image.header.frame_id, depth.header.frame_id
    if ours and theirs and ours != theirs:
        answer.warnings.append(f"depth is in the frame {theirs!r}, not {ours!r}: is it aligned?")
