"""The finder's last answers, each with the frame that it was given on."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node

from sesame_ros.msg import Answer, Query, Sightings

KEPT_ANSWERS = 8


@dataclass(frozen=True)
class Start:
    """What a goal is to follow. All are messages."""

    answer: Answer
    image: Any
    objects: list[tuple[int, Any]]  # each one's id (0: it has none) and its Instance


class Answers:
    """An answer's parts come on three topics, in any order. On the executor's thread."""

    def __init__(self, node: Node, finder: str) -> None:
        self._parts: dict[str, OrderedDict[str, Any]] = {}
        for topic, kind in (("answer", Answer), ("sightings", Sightings), ("frame", Query)):
            self._parts[topic] = OrderedDict()
            node.create_subscription(
                kind, f"{finder}/{topic}", partial(self._keep, topic), KEPT_ANSWERS
            )

    def _keep(self, topic: str, message: Any) -> None:
        if topic == "frame" or message.instances or message.alternatives:
            kept = self._parts[topic]
            kept.pop(message.id, None)
            kept[message.id] = message
            if len(kept) > KEPT_ANSWERS:
                kept.popitem(last=False)

    def all_of(self, answer: Answer) -> Start | None:
        """Its instances, once its frame and its sightings have come."""
        frame, sightings = (self._parts[topic].get(answer.id) for topic in ("frame", "sightings"))
        if frame is None or sightings is None or frame.image.header != answer.header:
            return None
        return Start(answer, frame.image, [(it.id, it.instance) for it in sightings.instances])

    def earlier(self, answer_id: str, sighting_id: int) -> Start | None:
        """Either may be empty: the last answer with that sighting, or that answer's objects."""
        if not sighting_id:
            answer = self._parts["answer"].get(answer_id)
            return self.all_of(answer) if answer and answer.outcome == Answer.FOUND else None
        for id_, sightings in reversed(self._parts["sightings"].items()):
            for each in (*sightings.instances, *sightings.alternatives):
                if each.id == sighting_id and answer_id in ("", id_):
                    answer, frame = (self._parts[topic].get(id_) for topic in ("answer", "frame"))
                    return (
                        answer and frame and Start(answer, frame.image, [(each.id, each.instance)])
                    )
        return None
