"""The finder's goal server: it pairs each query with a frame, and gives the pair to the worker."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence
from concurrent.futures import Future as ThreadFuture
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from sesame_ros import action, msg
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.text import check_text
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.goals import GoalServer, Job, Messages
from sesame_ros.node.common.lifecycle import BACKLOG, ManagedNode
from sesame_ros.node.common.outputs import vision_msgs
from sesame_ros.node.finder.settings import FinderSettings
from sesame_ros.node.finder.worker import Turn, Worker
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.transforms import frame_name

MAX_NAME = 256  # characters of a conversation's name
_MOST_CANDIDATES = 8
_TOPICS: dict[str, tuple[Any, int]] = {
    "answer": (msg.Answer, BACKLOG),
    "sightings": (msg.Sightings, BACKLOG),
    "reasons": (msg.Reasons, BACKLOG),
    "say": (String, 16),
    "correction": (msg.Correction, 16),
    "mask": (Image, 4),
    "overlay": (Image, 2),
    "frame": (msg.Query, 4),
    "points": (PointCloud2, 4),
    "markers": (MarkerArray, 4),
    **({"detections": (vision_msgs.Detection3DArray, 16)} if vision_msgs else {}),
}


@dataclass(frozen=True)
class Command:
    """A message on ~/command, as a request to converse."""

    query: msg.Query
    conversation: Hashable = ("~/command",)  # not text, so that no caller's name can equal it
    target_frame: str = ""


class FindJob(Job):
    frame: Frame | None = None  # its own, or the camera's once it has started
    candidates: Sequence[Frame] = ()  # the camera's, while it waits for one that is whole
    choosing_since = 0.0  # a time.monotonic()

    @property
    def not_before(self) -> int:
        return nanoseconds(self.request.query.not_before)

    @property
    def turn(self) -> Turn | None:
        if not hasattr(self.request, "conversation"):
            return None
        turn = Turn(self.request.conversation, self.request.target_frame.strip())
        if isinstance(self.request, action.Pick.Goal):
            return replace(turn, is_pick=True, sighting_id=self.request.sighting_id)
        return turn


class Dispatcher(GoalServer[FindJob]):
    def __init__(self, node: ManagedNode[FinderSettings], worker: Worker) -> None:
        super().__init__(node, FindJob, _TOPICS)
        self._worker, self._camera = worker, node.camera
        self._ahead: Frame | None = None
        self._ahead_seconds = 0.0  # that it took to encode
        self._tried_ahead: Frame | None = None
        self._last_needed = time.monotonic()

    def admit(self, job: FindJob) -> None:
        settings, turn = self.node.settings, job.turn
        job.frame = _own_frame(job.request.query)
        if job.query.text.strip() or not (turn and turn.sighting_id):
            check_text(job.query.text, settings.max_characters)
        if turn and len(str(turn.conversation)) > MAX_NAME:
            cause = f"the conversation's name is over {MAX_NAME} characters"
            raise SesameError(cause, ErrorCode.BAD_QUERY)
        self._last_needed = time.monotonic()
        if self._camera.is_resting:
            self.watch_inputs()
        job.enter("queued")

    def proceed(self) -> None:
        """Give the worker the oldest job that has a frame."""
        settings, thread = self.node.settings, self.node.thread
        for job in self.waiting:
            objection = self._objection(job, settings)
            waited_enough = time.monotonic() >= job.arrived + settings.frame_wait
            if objection and waited_enough and not (job.not_before or self._camera.is_waking):
                self.fail(job, objection)
            elif objection:
                job.enter("waiting_for_frame")
            elif not thread.is_busy and not self._follows_another(job):
                job.frame = job.frame or self._frame_for(job, settings)
                if job.frame:
                    self.start(job, partial(self._work, job, job.frame, settings, self.watched))
                else:
                    job.enter("waiting_for_frame")
        if settings.look_ahead and not self.open and not thread.is_busy:
            self._look_ahead(settings)

    def _work(
        self,
        job: FindJob,
        frame: Any,
        settings: FinderSettings,
        watched: list[str],
        progress: Progress,
    ) -> Messages:
        """On the model's thread."""
        with self._worker.holding_the_model(progress):
            return self._worker.answer(job.query, frame, settings, progress, watched, job.turn)

    def why_late(self, job: FindJob, held_up: str = "") -> SesameError:
        objection = self._objection(job, self.node.settings)
        if objection and not job.not_before:
            return objection
        return super().why_late(job, str(objection or ""))

    def fail(self, job: FindJob, error: SesameError, header: Header | None = None) -> None:
        super().fail(job, error, job.frame.image.header if job.frame else header)

    def finish(self, job: FindJob, messages: Messages) -> None:
        answer, self._last_needed = messages["answer"], time.monotonic()
        job.frame, job.candidates = None, ()
        messages.setdefault("sightings", msg.Sightings(id=answer.id))
        if answer.reply:
            messages["say"] = String(data=answer.reply)
        super().finish(job, messages)

    def stop(self, cause: str) -> None:
        super().stop(cause)
        self._ahead = self._tried_ahead = None

    def watch_inputs(self) -> None:
        """Call it each second. Merely receiving a camera and tf costs a good share of a core."""
        settings, camera, tf = self.node.settings, self._camera, self.node.transforms
        # Simulated time may be paused on any frame, and one that never goes stale may be the last.
        needs_each_frame = self.node.get_clock().ros_time_is_active or not settings.max_frame_age
        if self.open or settings.look_ahead or needs_each_frame or not camera.is_streaming:
            self._last_needed = time.monotonic()
        if 0 < settings.rest_after < time.monotonic() - self._last_needed:
            camera.rest()
        else:
            camera.listen()
        if camera.is_resting and camera.is_stamped:  # or else it takes seconds of tf to place it
            tf.rest()
        else:
            tf.listen()  # even a plain picture needs gravity, to stand upright

    def _objection(self, job: FindJob, settings: FinderSettings) -> SesameError | None:
        limits = settings.max_frame_age, settings.max_stamp_lag, job.not_before
        return None if job.frame else self._camera.objection(*limits)

    def _follows_another(self, job: FindJob) -> bool:
        """A "yes" must not overtake a request of its conversation that waits for a frame."""
        name, earlier = job.turn and job.turn.conversation, self.open[: self.open.index(job)]
        return bool(name) and any(it.turn and it.turn.conversation == name for it in earlier)

    def _frame_for(self, job: FindJob, settings: FinderSettings) -> Frame | None:
        """The newest that has its depth and can be placed. None while that is worth waiting for.

        Depth trails its image or is lost, and tf may begin after the camera.
        """
        newest, now = self._camera.newest, time.monotonic()
        assert newest
        earlier = [each for each in job.candidates if each.is_recent() and each is not newest]
        job.candidates = [*earlier[:_MOST_CANDIDATES], newest]
        job.choosing_since = job.choosing_since or now
        waited, choices = now - job.choosing_since, [*job.candidates]
        if settings.look_ahead and (ahead := self._ahead_for(job, newest, settings)):
            choices.append(ahead)
        if waited >= min(settings.frame_wait, job.deadline - now):
            return choices[-1]
        target = frame_name((job.turn and job.turn.target_frame) or settings.target_frame)
        needs_pose, tf = target and waited < settings.transform_wait, self.node.transforms
        for frame in reversed(choices):
            if not self._camera.lacks_depth(frame, settings.max_depth_offset) and (
                not needs_pose or tf.may_place(target, frame.image.header.frame_id, frame.stamp)
            ):
                return frame
        return None

    def _ahead_for(self, job: FindJob, newest: Frame, settings: FinderSettings) -> Frame | None:
        ahead, limit = self._ahead, settings.look_ahead_max_age
        # It is one encode old when it is ready, and two by the time that the next one is.
        limit = 2 * self._ahead_seconds + 1 if limit < 0 else limit
        if not ahead or ahead.stamp > newest.stamp:  # from before a jump back
            return None
        return (
            ahead
            if ahead.taken_since(job.not_before) and self._camera.age(ahead) <= limit
            else None
        )

    def _look_ahead(self, settings: FinderSettings) -> None:
        frame, start = self._camera.newest, time.monotonic()
        if frame is None or frame is self._tried_ahead:
            return

        def check() -> None:
            if self.open or not self.node.is_active:
                raise SesameError("a query came", ErrorCode.CANCELLED)

        def done(work: ThreadFuture[Any]) -> None:
            if not work.exception() and self.node.is_active:  # whoever asks hears of a bad frame
                self._ahead, self._ahead_seconds = frame, time.monotonic() - start

        self._tried_ahead = frame
        encode = partial(self._worker.look_ahead, frame, settings, Progress(check=check))
        self.node.thread.run(encode, done)


def _own_frame(request: msg.Query) -> Frame | None:
    image, depth, info = request.image, request.depth, request.camera_info
    if not (len(image.data) or image.width or image.height):
        return None
    return Frame(
        image, depth if len(depth.data) else None, info if info.k[0] or info.p[0] else None
    )
