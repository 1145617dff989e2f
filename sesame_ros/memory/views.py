"""The memory itself: keyframes within a limit, indexed when there is time, and searched."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from threading import Lock

import numpy as np
import torch

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.errors import DataError, ErrorCode, SesameError, as_sesame_error
from sesame_ros.language import speech
from sesame_ros.language.command import Command, Kind, understand
from sesame_ros.language.text import check_text
from sesame_ros.memory import storage
from sesame_ros.memory.keyframes import MAX_KEYFRAMES, Keyframe
from sesame_ros.memory.landmarks import Landmarks
from sesame_ros.memory.search import Search
from sesame_ros.memory.selection import STEP_DEGREES, STEP_METRES
from sesame_ros.memory.shortlist import index_for
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.poses import separation

log = logging.getLogger(__name__)


class Memory:
    """Views of a room, with poses in the fixed `frame`, whose z is up.

        memory = Memory(engine)
        memory.add(Keyframe.of(image, depth, pose, stamp, "camera"))   # or see Selector
        answer = memory.search("the red mug")
        print(answer.instances[0].placed.box.centre, answer.views_checked)

    Any thread may `add`. One thread at a time may call the rest.
    """

    def __init__(
        self, engine: Engine, frame: str = "map", max_keyframes: int = MAX_KEYFRAMES
    ) -> None:
        self.engine, self.frame, self.max_keyframes = engine, frame, max_keyframes
        self.landmarks = Landmarks()
        self.keyframes: tuple[Keyframe, ...] = ()  # oldest first
        self.dropped = 0  # to keep within the limit
        self._index, self._numbers, self._lock = index_for(engine), count(1), Lock()

    def add(self, keyframe: Keyframe) -> None:
        """At the limit, it drops the oldest view that a newer one repeats, or else the oldest."""
        with self._lock:
            keyframe.number = next(self._numbers)
            keyframes = [*self.keyframes, keyframe]
            if len(keyframes) > self.max_keyframes:
                del keyframes[_most_redundant(keyframes)]
                self.dropped += 1
            self.keyframes = tuple(keyframes)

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

        It first indexes new views, for up to `index_seconds`. If some are left, it never answers
        ABSENT. Never raises.
        """
        query, start = Query(query) if isinstance(query, str) else query, time.monotonic()
        try:
            check_text(query.text, self.engine.max_characters)
            with torch.inference_mode():
                answer = self._obey(understand(query), progress or Progress(), index_seconds)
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

    def _obey(self, command: Command, progress: Progress, index_seconds: float) -> Answer:
        if command.kind in (Kind.REFUSAL, Kind.NOTHING):
            reply = speech.NEVER_MIND if command.kind is Kind.REFUSAL else speech.NO_REQUEST
            return Answer(Outcome.REPLY, reply=reply)
        if not command.expression:
            cause = f"a search finds things, and cannot answer {command.text!r}"
            raise SesameError(cause, ErrorCode.BAD_QUERY)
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
        answer = search.answer(command)
        answer.views_checked = len(ready)
        if left := len(keyframes) - len(ready):
            answer.warnings.append(f"{left} views are not indexed yet, and were not searched")
            if answer.outcome is Outcome.ABSENT:
                answer.outcome = Outcome.UNCERTAIN
                answer.reply = f"I have more views to go through. {answer.reply}"
        if self.dropped and answer.outcome is Outcome.ABSENT:
            answer.warnings.append(f"{self.dropped} older views were dropped (max_keyframes)")
        return answer

    def save(self, path: Path) -> None:
        signature, landmarks = self._index.signature, self.landmarks.all()
        storage.write(path, storage.Stored(self.frame, signature, self.keyframes, landmarks))

    def load(self, path: Path) -> None:
        """Replace what it holds. Views that another model indexed are indexed again."""
        self.adopt(storage.read(path, self.max_keyframes))

    def adopt(self, stored: storage.Stored) -> None:
        if stored.frame != self.frame:
            raise DataError(f"the saved memory is in {stored.frame!r}, not {self.frame!r}")
        if stored.signature != self._index.signature:
            for keyframe in stored.keyframes:
                keyframe.features = None
        self._replace(stored.keyframes, Landmarks(stored.landmarks))

    def clear(self) -> None:
        """Ids are not given again, since a client may still hold one."""
        self.landmarks.forget()
        self._replace((), self.landmarks)

    def _replace(self, keyframes: Iterable[Keyframe], landmarks: Landmarks) -> None:
        with self._lock:
            self.keyframes, self.landmarks, self.dropped = tuple(keyframes), landmarks, 0
            for keyframe in self.keyframes:
                keyframe.number = next(self._numbers)


def _most_redundant(keyframes: list[Keyframe]) -> int:
    poses = np.array([each.pose for each in keyframes])
    for index in range(len(poses) - 1):
        metres, degrees = separation(poses[index], poses[index + 1 :])
        if ((metres < STEP_METRES) & (degrees < STEP_DEGREES)).any():
            return index
    return 0
