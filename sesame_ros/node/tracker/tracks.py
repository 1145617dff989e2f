"""The tracker's goal server. A goal has its objects found, and hears of them until it ends."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future as ThreadFuture
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from rclpy.action import ActionClient
from rclpy.task import Future
from sensor_msgs.msg import Image

from sesame_ros import msg
from sesame_ros.action import Find
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.node.common import outputs
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.goals import GoalServer, Job, Messages
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.node.tracker.answers import KEPT_ANSWERS, Answers, Start
from sesame_ros.node.tracker.following import Following
from sesame_ros.node.tracker.settings import TrackerSettings
from sesame_ros.node.tracker.worker import TrackWorker
from sesame_ros.objects.ids import TRACKER_IDS
from sesame_ros.tracking.updates import MAX_OBJECTS
from sesame_ros.vision.transforms import frame_name

_GRACE = 2.0  # seconds for which another node's message is awaited
_LONG_AGO = 3600.0  # seconds
_TOPICS = {"updates": (msg.TrackUpdate, 16), "mask": (Image, 2), "overlay": (Image, 2)}


@dataclass(eq=False)
class TrackJob(Job):
    """It has started once its objects are in the tracker."""

    target: str = ""
    timeout: float = 0.0  # for the finder
    finding: Future | None = None  # of the goal that was sent to ~/find
    answer: msg.Answer | None = None
    ids: dict[int, int] = field(default_factory=dict)  # each object's, by its key in the tracker
    last: msg.TrackUpdate = field(default_factory=msg.TrackUpdate)

    @property
    def is_query(self) -> bool:
        request = self.request
        return not request.sighting_id and bool(request.query.text or not request.query.id)


class Tracks(GoalServer[TrackJob]):
    def __init__(self, node: ManagedNode[TrackerSettings], worker: TrackWorker) -> None:
        super().__init__(node, TrackJob, _TOPICS)
        self._worker, self._camera = worker, node.camera
        self._keys, self._finder = count(TRACKER_IDS.start), node.settings.finder.strip()
        self._answers = Answers(node, self._finder)
        self._find = ActionClient(node, Find, f"{self._finder}/find")
        self._for_followers = Following(node)
        self._taken: Frame | None = None
        self._unreadable: tuple[float, SesameError] | None = None  # since when, and why

    @property
    def _following(self) -> list[TrackJob]:
        return [job for job in self.open if job.is_started]

    @property
    def _free_places(self) -> int:
        """A goal that has not started holds one."""
        return MAX_OBJECTS - sum(len(job.ids) or 1 for job in self.open)

    def why_busy(self) -> str:
        return "" if self._free_places else f"{MAX_OBJECTS} objects are being tracked already"

    def admit(self, job: TrackJob) -> None:
        job.target = frame_name(job.request.target_frame or self.node.settings.target_frame)
        job.timeout, job.deadline = job.deadline - job.arrived, job.arrived + _GRACE
        self.node.thread.submit(self._worker.tracker.hold)
        self._camera.listen()
        self.node.transforms.listen()

    def proceed(self) -> None:
        for job in self.waiting:
            if start := self._start_of(job):
                self._follow(job, start)
        self._check_camera()
        # Only the newest frame: one that arrives while the thread is busy may never be read.
        if not self.node.thread.is_busy and (frame := self._camera.newest) not in (
            None,
            self._taken,
        ):
            wanted = {key: (id_, job.target) for job in self.open for key, id_ in job.ids.items()}
            step = partial(self._worker.step, frame, wanted, self.node.settings, self.watched)
            self._taken = frame
            self.node.thread.run(step, self._publish)

    def why_late(self, job: TrackJob, held_up: str = "") -> SesameError:
        request = job.request
        if not job.is_query:
            thing = (
                f"the sighting {request.sighting_id}" if request.sighting_id else "a FOUND object"
            )
            where = f" with the id {request.query.id!r}" if request.query.id else ""
            cause = f"none of {self._finder}'s last {KEPT_ANSWERS} answers{where} holds {thing}"
            return SesameError(cause, ErrorCode.BAD_QUERY)
        if job.finding is None:
            return SesameError(f"{self._finder} is not running", ErrorCode.NOT_ACTIVE)
        if job.answer:
            return SesameError(
                f"nothing came on {self._finder}/frame or /sightings", ErrorCode.NO_IMAGE
            )
        return SesameError(f"{self._finder} did not answer", ErrorCode.TIMEOUT)

    def cancel(self, job: TrackJob) -> None:
        if job.is_started:  # the usual end, so the answer stays
            self.finish(job, {"answer": job.answer})
        else:
            super().cancel(job)

    def finish(self, job: TrackJob, messages: Messages) -> None:
        if messages["answer"].outcome == msg.Answer.ERROR:
            job.last.state = msg.TrackUpdate.LOST
        was_open = job in self.open
        super().finish(job, {**messages, "last": job.last})
        if not was_open:
            return
        if job.finding and job.finding.done() and not job.answer:
            job.finding.result().cancel_goal_async()
        for key in job.ids:
            self.node.thread.submit(self._worker.tracker.remove, key)
        self.node.thread.submit(self._worker.tracker.hold, bool(self.waiting))
        if not self.open:
            self._camera.close()
            self.node.transforms.close()
            self._taken = self._unreadable = None

    def _start_of(self, job: TrackJob) -> Start | None:
        query = job.request.query
        if not job.is_query:
            return self._answers.earlier(query.id, job.request.sighting_id)
        if job.finding is None and self._find.server_is_ready():
            query.timeout = outputs.duration(job.timeout)
            job.deadline = time.monotonic() + job.timeout + _GRACE
            job.finding = self._find.send_goal_async(Find.Goal(query=query))
            job.finding.add_done_callback(partial(self._on_accepted, job))
        return job.answer and self._answers.all_of(job.answer)

    def _on_accepted(self, job: TrackJob, sent: Future) -> None:
        if job.result.done():
            sent.result().cancel_goal_async()
        elif sent.result().accepted:
            sent.result().get_result_async().add_done_callback(partial(self._on_answer, job))

    def _on_answer(self, job: TrackJob, finished: Future) -> None:
        job.answer, job.deadline = finished.result().result.answer, time.monotonic() + _GRACE
        if job.answer.outcome != msg.Answer.FOUND:
            self.finish(job, {"answer": job.answer})
        self.advance()

    def _follow(self, job: TrackJob, start: Start) -> None:
        def added(work: ThreadFuture[None]) -> None:
            if isinstance(error := work.exception(), Exception):
                self.fail(job, as_sesame_error(error))

        found, room, thread = len(start.objects), self._free_places + 1, self.node.thread
        if found > room:  # to follow only some would pass for following all
            cause = f"{found} objects were found, and there is room for {room}"
            code = ErrorCode.BAD_QUERY if found > MAX_OBJECTS else ErrorCode.BUSY
            return self.fail(job, SesameError(f"{cause} ({MAX_OBJECTS} at most)", code))
        job.is_started, job.stage, job.deadline = True, "tracking", math.inf
        job.answer, is_of_camera = start.answer, job.is_query and not job.request.query.image.width
        otherwise = job.arrived - (0 if is_of_camera else _LONG_AGO)
        for id_, instance in start.objects:
            key = next(self._keys)
            job.ids[key] = id_ or key
            add = partial(self._worker.add, key, instance, start, otherwise, self.node.settings)
            thread.run(add, added)
        thread.submit(self._worker.tracker.hold, bool(self.waiting))

    def _check_camera(self) -> None:
        limit, newest = self.node.settings.max_frame_age or math.inf, self._camera.newest
        for job in self._following:
            age = self._camera.age(newest) if newest else time.monotonic() - job.arrived
            if age > limit:
                code = ErrorCode.STALE_IMAGE if newest else ErrorCode.NO_IMAGE
                cause = f"no frame has arrived for {age:.1f} s (max_frame_age)"
                self.fail(job, SesameError(cause, code))
            elif self._unreadable and time.monotonic() > self._unreadable[0] + limit:
                self.fail(job, self._unreadable[1])

    def _publish(self, work: ThreadFuture[Any]) -> None:
        if isinstance(error := work.exception(), Exception):
            return self._on_failed_step(as_sesame_error(error))
        self._unreadable = None
        updates, images = work.result()
        for job in self._following:
            for update in filter(None, map(updates.get, job.ids)):
                job.last = update
                job.feed_back(update=update)
                self.publishers["updates"].publish(update)
        if following := self._following:
            newest = next(iter(following[-1].ids.values()))
            seen = [updates[key].sighting for job in following for key in job.ids if key in updates]
            self._for_followers.publish(seen, newest)
        for topic, image in images.items():
            self.publishers[topic].publish(image)

    def _on_failed_step(self, error: SesameError) -> None:
        self.node.get_logger().error(str(error), throttle_duration_sec=10)
        if error.code is ErrorCode.BAD_IMAGE:  # one bad frame is passed over
            self._unreadable = self._unreadable or (time.monotonic(), error)
        else:
            for job in self._following:
                self.fail(job, error)
