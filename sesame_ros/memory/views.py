"""The memory itself: keyframes within a limit, indexed when there is time, and searched."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.errors import DataError, ErrorCode, SesameError, as_sesame_error
from sesame_ros.language import speech
from sesame_ros.language.request import Request
from sesame_ros.language.text import check_text
from sesame_ros.memory import storage
from sesame_ros.memory.keyframes import MAX_KEYFRAMES, Keyframe
from sesame_ros.memory.room import Room
from sesame_ros.memory.search import Search
from sesame_ros.memory.shortlist import index_for
from sesame_ros.objects.identities import Identities
from sesame_ros.reasoning.answers import needs_no_look
from sesame_ros.runtime.progress import Progress

log = logging.getLogger(__name__)


class Memory:
    """Views of a room, with poses in the fixed `frame`, whose z is up.

        memory = Memory(engine)
        memory.add(Keyframe.of(image, depth, pose, stamp, "camera"))   # or see Walk
        answer = memory.search("the red mug")
        print(answer.instances[0].placed.box.centre, answer.views_checked)

    Any thread may `add`. One thread at a time may call the rest.
    """

    def __init__(
        self, engine: Engine, frame: str = "map", max_keyframes: int = MAX_KEYFRAMES
    ) -> None:
        self.engine, self.frame, self.max_keyframes = engine, frame, max_keyframes
        self._index, self.room = index_for(engine), Room(frame, max_keyframes)
        self.room.signature = self._index.signature

    def add(self, keyframe: Keyframe) -> None:
        """At the limit, it drops the oldest view that a newer one repeats, or else the oldest."""
        self.room.add(keyframe)

    @property
    def keyframes(self) -> tuple[Keyframe, ...]:
        """Oldest first."""
        return self.room.keyframes

    @property
    def landmarks(self) -> Identities:
        """The objects that searches have reported."""
        return self.room.objects

    @property
    def unindexed(self) -> list[Keyframe]:
        return [each for each in self.keyframes if each.features is None]

    def index(self, keyframe: Keyframe, progress: Progress | None = None) -> None:
        """Run the encoders on it, so that a search need not."""
        with torch.inference_mode():
            keyframe.features = self._index.features(keyframe, progress or Progress())

    def search(
        self, query: Query | str, progress: Progress | None = None, index_seconds: float = math.inf
    ) -> Answer:
        """As `Engine.ask`, of all the views. Each mask is of the view in its `Instance.placed`.

        It first indexes new views, for up to `index_seconds`. If some are left, or it has dropped
        the only views of a place, it never answers ABSENT. Never raises.
        """
        query, start = Query(query) if isinstance(query, str) else query, time.monotonic()
        try:
            check_text(query.text, self.engine.max_characters)
            for seconds in (index_seconds, 0):  # once more, if the map was corrected meanwhile
                with torch.inference_mode(), self.room.held():
                    answer = self._obey(self.engine.parse(query), progress or Progress(), seconds)
                    if self.room.is_settled:
                        break
        except Exception as error:
            if not isinstance(error, SesameError):
                log.exception("The search failed on %r", query.text)
            answer = Answer.failed(as_sesame_error(error), query)
        self._index.rest()
        shown = [each.mask for each in (*answer.instances, *answer.alternatives)]
        frame = shown[0] if shown else np.empty((0, 0))
        answer.sign(query, self.engine.name, frame, time.monotonic() - start)
        answer.views_checked = answer.views_checked or 0
        return answer

    def _obey(self, request: Request, progress: Progress, index_seconds: float) -> Answer:
        if reply := needs_no_look(request):
            return reply
        if not (keyframes := self.keyframes):
            raise SesameError("the memory holds no view", ErrorCode.NO_IMAGE)
        until, due = time.monotonic() + index_seconds, [k for k in keyframes if k.features is None]
        for done, keyframe in enumerate(reversed(due)):
            if time.monotonic() > until and (done or len(due) < len(keyframes)):
                break
            progress.enter(f"index {done + 1} of {len(due)}")
            self.index(keyframe, Progress(check=progress.check))
        ready = [each for each in keyframes if each.features is not None]
        search = Search(self._index, ready, self.frame, self.landmarks, progress)
        answer = search.answer(request)
        answer.views_checked = len(ready)
        answer.instances = [_as_taken(each, ready) for each in answer.instances]
        answer.alternatives = [_as_taken(each, ready) for each in answer.alternatives]
        self._qualify(answer, len(keyframes) - len(ready))
        return answer

    def _qualify(self, answer: Answer, unindexed: int) -> None:
        """It must not deny what may be in a view that was not searched."""
        reason = ""
        if self.room.forgotten:
            answer.warnings.append("the only views of some places were dropped (max_keyframes)")
            reason = "I have forgotten some of what I saw."
        if unindexed:
            answer.warnings.append(f"{unindexed} views are not indexed yet, and were not searched")
            reason = "I have more views to go through."
        if reason and answer.outcome is Outcome.REPLY:  # a count may be short
            answer.reply += f" {reason}"
        if reason and answer.outcome is Outcome.ABSENT:
            thing = speech.without_article(answer.expression)
            answer.outcome, answer.presence = Outcome.UNCERTAIN, 0.5
            answer.reply = f"{reason} I am not sure where the {thing} may be."

    def save(self, path: Path) -> None:
        storage.write(Path(path), self.room)

    def load(self, path: Path) -> None:
        """Replace what it holds. Views that another model indexed are indexed again."""
        self.adopt(storage.read(Path(path), self.max_keyframes))

    def clear(self) -> None:
        """Ids are not given again, since a client may still hold one."""
        self.adopt(Room(self.frame))

    def adopt(self, room: Room) -> None:
        if room.frame != self.frame:
            raise DataError(f"the saved memory is in {room.frame!r}, not {self.frame!r}")
        if room.signature != self._index.signature:
            for keyframe in room.keyframes:
                keyframe.features = None
        room.signature, room.max_keyframes = self._index.signature, self.max_keyframes
        room.succeed(self.room)
        self.room = room


def _as_taken(instance: Instance, keyframes: Sequence[Keyframe]) -> Instance:
    """From its keyframe, which stands upright, to the image that the camera gave."""
    placed = instance.placed
    for each in keyframes:
        if each.roll.quarters and placed and np.array_equal(each.pose, placed.viewpoint):
            return each.roll.back.instance(instance)
    return instance
