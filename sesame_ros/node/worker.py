"""What runs on the inference thread: decode the frame, ask the engine, add 3D, build messages."""

from __future__ import annotations

import os
import threading
from collections.abc import Collection, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.engines.conversation import Conversation, Conversations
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


@dataclass(frozen=True)
class Turn:
    """What makes a query part of a conversation."""

    conversation: Hashable  # empty: it is not remembered
    target_frame: str = ""


class Worker:
    """Call its methods through `thread`."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "inference", _yield_to_the_executor)
        self.engine: Engine | None = None
        self._conversations: Conversations | None = None
        self._scene: Scene | None = None
        self._ahead: Scene | None = None

    def load(self, options: Options) -> None:
        from sesame_ros.engines.loading import load_engine

        engine = load_engine(options)
        engine.warm_up()
        self.engine, self._conversations = engine, Conversations(engine)

    def unload(self) -> None:
        from sesame_ros.runtime.device import release_memory

        self.engine = self._conversations = self._scene = self._ahead = None
        release_memory()

    def _observe(self, frame: Frame, settings: Settings) -> Scene:
        """Scenes are recognised by their pixels: different frames can carry one stamp."""
        assert self.engine
        image = to_rgb(frame.image, settings.max_megapixels)
        for scene in (self._ahead, self._scene):
            if scene and np.array_equal(scene.image, image):
                return scene
        self.engine.max_megapixels = settings.max_megapixels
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
        turn: Turn | None = None,
    ) -> dict[str, Any]:
        """The messages to publish, by topic, and for a turn its "sightings".

        The costly ones are made only if `watched`.
        """
        assert self.engine
        self.engine.thresholds = settings.thresholds
        self.engine.max_characters = settings.max_characters
        self._scene = scene = self._observe(frame, settings)
        answer, header = self._ask(scene, query, settings, progress, turn), frame.image.header
        if answer.instances or answer.alternatives:
            progress.enter("locate")
            _add_3d(answer, frame, settings)
        if turn:
            _check_target_frame(answer, turn.target_frame, header.frame_id)
        messages = {"answer": outputs.answer_message(answer, header)}
        if turn:
            messages["sightings"] = outputs.sightings_message(
                answer, messages["answer"], turn.target_frame
            )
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

    def _ask(
        self, scene: Scene, query: Query, settings: Settings, progress: Progress, turn: Turn | None
    ) -> Answer:
        assert self.engine and self._conversations is not None
        self._conversations.limit = settings.max_conversations
        self._conversations.lifetime = settings.conversation_lifetime
        self._conversations.expire()
        if turn is None:
            return self.engine.ask(scene, query, progress)
        if not turn.conversation:
            return Conversation(self.engine).say(scene, query, progress)
        return self._conversations.say(turn.conversation, scene, query, progress)


def _check_target_frame(answer: Answer, target_frame: str, camera_frame: str) -> None:
    """The node knows no transforms, so `sightings_message` locates only in the camera's frame."""
    if target_frame not in ("", camera_frame) and (answer.instances or answer.alternatives):
        answer.warnings.append(
            f"not located in {target_frame!r}: no transform from {camera_frame!r} is known"
        )


def _add_3d(answer: Answer, frame: Frame, settings: Settings) -> None:
    frame.wait_for_depth()
    depth, info, size = frame.depth, frame.info, (answer.image_width, answer.image_height)
    try:
        if depth is None or info is None:
            raise SesameError(f"there is no {'depth' if depth is None else 'camera_info'}")
        stamped = frame.stamp and nanoseconds(depth.header.stamp)
        if stamped and frame.offset(depth) > settings.max_depth_offset:
            raise SesameError(
                f"the nearest depth is {frame.offset(depth):.2f} s off (max_depth_offset)"
            )
        camera = to_intrinsics(info, *size, frame.rectified or settings.rectified)
        locate(answer, to_metres(depth, *size), camera)
    except SesameError as error:
        answer.warnings.append(f"no 3D: {error}")
        return
    ours, theirs = frame.image.header.frame_id, depth.header.frame_id
    if ours and theirs and ours != theirs:
        answer.warnings.append(f"depth is in the frame {theirs!r}, not {ours!r}: is it aligned?")
