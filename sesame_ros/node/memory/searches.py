"""The memory's goal server, for ~/search."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

from std_msgs.msg import Header

from sesame_ros import msg
from sesame_ros.answer import Answer, Outcome
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.node.common import outputs
from sesame_ros.node.common.goals import GoalServer, Job, Messages
from sesame_ros.node.common.lifecycle import BACKLOG, ManagedNode
from sesame_ros.node.memory.settings import MemorySettings
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import move
from sesame_ros.vision.transforms import TransformError, frame_name

if TYPE_CHECKING:
    from sesame_ros.memory.views import Memory


class Searches(GoalServer[Job]):
    def __init__(
        self,
        node: ManagedNode[MemorySettings],
        up_to_date: Callable[[], Memory],
        show: Callable[[], None],
        turn: Callable[[Progress], AbstractContextManager[Progress]],
    ) -> None:
        """`up_to_date` gives the memory, with the camera's latest frames taken in.

        `show` publishes the objects that it knows, and `turn` holds the model.
        """
        super().__init__(node, Job, {"reasons": (msg.Reasons, BACKLOG)})
        self._up_to_date, self._show, self._turn = up_to_date, show, turn
        self.last: Answer | None = None  # in the memory's frame

    def admit(self, job: Job) -> None:
        if job.request.query.image.width:
            raise SesameError("a search takes no image", ErrorCode.BAD_QUERY)
        job.enter("queued")

    def proceed(self) -> None:
        if self.waiting and not self.node.thread.is_busy:
            job = self.waiting[0]
            self.start(job, partial(self._search, job, self._up_to_date(), self.node.settings))

    def finish(self, job: Job, messages: Messages) -> None:
        if "sightings" in messages:
            self._show()  # first, since the caller may pass an id straight on to another node
        super().finish(job, messages)

    def _search(
        self, job: Job, memory: Memory, settings: MemorySettings, progress: Progress
    ) -> Messages:
        """On the model's thread."""
        with self._turn(progress) as progress:
            memory.engine.thresholds = settings.thresholds
            memory.engine.max_characters = settings.max_characters
            left = job.deadline - time.monotonic()
            answer = memory.search(job.query, progress, index_seconds=left / 2)
        self.last = self.last if answer.outcome is Outcome.ERROR else answer
        target = frame_name(job.request.target_frame or settings.target_frame)
        if target and (answer.instances or answer.alternatives):
            try:  # as things stand now: the robot has moved on since it saw them
                answer = move(
                    answer, target, self.node.transforms.tree.lookup(target, memory.frame, 0)
                )
            except TransformError as error:
                answer.warnings.append(f"given in {memory.frame!r}, not {target!r}: {error}")
        shown = next((it.placed for it in (*answer.instances, *answer.alternatives)), None)
        message = outputs.answer_message(answer, outputs.header_of(shown) if shown else Header())
        return {
            "answer": message,
            "sightings": outputs.sightings_message(answer, message),
            "reasons": outputs.reasons_message(answer),
            "views_checked": answer.views_checked or 0,
        }
