"""What runs on the model's thread: decode a frame, step the tracker, add 3D, build messages."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sesame_ros import msg
from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.messages.answers import full_mask
from sesame_ros.messages.camera import nanoseconds, to_rgb
from sesame_ros.node.common import outputs
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.surroundings import Surroundings
from sesame_ros.node.common.transforms import Listener
from sesame_ros.node.tracker.answers import Start
from sesame_ros.node.tracker.settings import TrackerSettings
from sesame_ros.tracking.updates import State, Update
from sesame_ros.vision.overlay import draw_overlay

if TYPE_CHECKING:
    from sesame_ros.tracking.tracker import Tracker

log = logging.getLogger(__name__)
_KEPT_STAMPS = 4096
_SAME_MOMENT = 10**9  # nanoseconds
_WARNING_SECONDS = 10.0


class TrackWorker:
    """The tracker's times are those of the frames' arrival."""

    tracker: Tracker

    def __init__(self, transforms: Listener) -> None:
        self._transforms = transforms
        self._arrivals: deque[tuple[int, float]] = deque(maxlen=_KEPT_STAMPS)
        self._warned = -np.inf

    def load(self, settings: TrackerSettings) -> None:
        from sesame_ros.tracking.tracker import load_tracker

        options = settings.size, settings.device, settings.precision, settings.threads
        self.tracker = load_tracker(settings.tracker.strip(), True, *options)

    def unload(self) -> None:
        self.tracker.close()
        del self.tracker

    def add(
        self,
        key: int,
        given: msg.Instance,
        start: Start,
        otherwise: float,
        settings: TrackerSettings,
    ) -> None:
        """`otherwise` is when its frame arrived, if the frame's stamp does not tell."""
        image = to_rgb(start.image, settings.max_megapixels)
        stamp = nanoseconds(start.image.header.stamp)
        nearest, arrived = min(
            reversed(self._arrivals), key=lambda each: abs(each[0] - stamp), default=(0, 0.0)
        )
        is_known = stamp and nearest and abs(nearest - stamp) < _SAME_MOMENT
        instance = Instance(given.label, given.score, full_mask(start.answer, given), id=key)
        self.tracker.add(
            instance, image, arrived + (stamp - nearest) / 1e9 if is_known else otherwise
        )

    def step(
        self,
        frame: Frame,
        wanted: Mapping[int, tuple[int, str]],
        settings: TrackerSettings,
        watched: Collection[str],
    ) -> tuple[dict[int, msg.TrackUpdate], dict[str, Any]]:
        """`wanted` has each object's id and target frame, by its key in the tracker.

        Returns the updates by key, and the `watched` images by topic.
        """
        image, header = to_rgb(frame.image, settings.max_megapixels), frame.image.header
        self._arrivals.append((frame.stamp, frame.arrived_steady))
        updates = self.tracker.step(image, frame.arrived_steady)
        messages = {
            key: self._message(each, frame, image, settings, *wanted[key])
            for each in updates
            if (key := each.instance.id) in wanted
        }
        seen = [each.instance for each in updates if each.state is State.TRACKING]
        makers = {
            "mask": lambda: np.any([each.instance.mask for each in updates], 0),
            "overlay": lambda: draw_overlay(image, Answer(Outcome.FOUND, instances=seen), False),
        }
        images = {
            topic: outputs.image_message(make(), header)
            for topic, make in makers.items()
            if updates and topic in watched
        }
        return messages, images

    def _message(
        self,
        update: Update,
        frame: Frame,
        image: np.ndarray,
        settings: TrackerSettings,
        id_: int,
        target: str,
    ) -> msg.TrackUpdate:
        header = frame.image.header
        if update.state is not State.TRACKING:
            label = msg.Instance(label=update.instance.label)
            sighting = msg.Sighting(id=id_, header=header, instance=label)
            return msg.TrackUpdate(state=int(update.state), sighting=sighting)
        answer = Answer(Outcome.FOUND, instances=[replace(update.instance, id=id_)])
        if frame.depth is not None or frame.awaited:
            until = frame.arrived_steady + settings.transform_wait
            frame.wait_for_depth(until)
            around = Surroundings(frame, image, settings, self._transforms, target, until)
            around.locate(answer)
            header = around.header
            self._warn([*around.warnings, *answer.warnings])
        [sighting] = outputs.sightings_message(
            answer, outputs.answer_message(answer, header)
        ).instances
        return msg.TrackUpdate(state=int(update.state), sighting=sighting)

    def _warn(self, warnings: list[str]) -> None:
        if warnings and time.monotonic() > self._warned + _WARNING_SECONDS:
            self._warned = time.monotonic()
            log.warning("%s", "; ".join(warnings))
