"""The action ~/track. A goal has its object found, and then hears of it until it is cancelled."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import Future as ThreadFuture
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header

from sesame_ros import msg
from sesame_ros.action import Find, Track
from sesame_ros.answer import Answer, Query
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.node import outputs
from sesame_ros.node.endpoints import result_seconds
from sesame_ros.node.parameters import Parameters, TrackerSettings
from sesame_ros.node.track_answers import KEPT_ANSWERS, Answers, Start
from sesame_ros.node.track_worker import TrackWorker
from sesame_ros.tracking.updates import MAX_OBJECTS
from sesame_ros.vision.transforms import frame_name

FIRST_OWN_ID = 1_000_001  # clear of the sesame node's ids
_GRACE = 2.0  # seconds for which another node's message is awaited
_LONG_AGO = 3600.0  # seconds


@dataclass(eq=False)
class Job:
    goal: Any
    key: int  # in the tracker
    target: str
    deadline: float  # of the wait that it is in
    ended: Future
    arrived: float = field(default_factory=time.monotonic)
    finding: Future | None = None  # of the goal that was sent to ~/find
    answer: msg.Answer | None = None
    id: int = 0  # set once it is in the tracker
    last: msg.TrackUpdate = field(default_factory=msg.TrackUpdate)

    @property
    def is_query(self) -> bool:
        request = self.goal.request
        return not request.sighting_id and bool(request.query.text or not request.query.id)


class Goals:
    """On the executor's thread. `on_change` is called when a goal opens or ends."""

    def __init__(
        self,
        node: Node,
        parameters: Parameters[TrackerSettings],
        worker: TrackWorker,
        run: Callable[[Callable[[], Any], Callable[[ThreadFuture[Any]], None]], None],
        on_change: Callable[[], None],
    ) -> None:
        self._node, self._parameters, self._worker = node, parameters, worker
        self._run, self._on_change = run, on_change
        self._jobs: dict[bytes, Job] = {}
        self._keys, self._finder = count(FIRST_OWN_ID), parameters.settings.finder.strip()
        self._answers = Answers(node, self._finder)
        self._find = ActionClient(node, Find, f"{self._finder}/find")
        self._server = ActionServer(
            node,
            Track,
            "~/track",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            result_timeout=result_seconds(os.environ.get("ROS_DISTRO", "")),
        )

    @property
    def open(self) -> list[Job]:
        return [job for job in self._jobs.values() if not job.ended.done()]

    def _on_goal(self, goal: Any) -> None:
        settings, is_full = self._parameters.settings, len(self.open) >= MAX_OBJECTS
        job = self._jobs[bytes(goal.goal_id.uuid)] = Job(
            goal,
            next(self._keys),
            frame_name(goal.request.target_frame or settings.target_frame),
            time.monotonic() + _GRACE,
            Future(executor=self._node.executor),
        )
        goal.execute()
        if is_full:
            cause = f"{MAX_OBJECTS} objects are being tracked already"
            return self.fail(job, SesameError(cause, ErrorCode.BUSY))
        self._on_change()
        self.advance()

    def advance(self) -> None:
        """Take each goal that has no object yet one step on."""
        for job in self.open:
            if job.id:
                continue
            if start := self._start_of(job):
                self._follow(job, start)
            elif time.monotonic() > job.deadline:
                self.fail(job, self._why_not(job))

    def _start_of(self, job: Job) -> Start | None:
        request = job.goal.request
        if not job.is_query:
            return self._answers.earlier(request.query.id, request.sighting_id)
        if job.finding is None and self._find.server_is_ready():
            seconds = nanoseconds(request.query.timeout) / 1e9
            seconds = seconds or self._parameters.settings.default_timeout
            if seconds > 0:
                request.query.timeout = outputs.duration(seconds)
            job.deadline = time.monotonic() + max(seconds, 0) + _GRACE
            job.finding = self._find.send_goal_async(Find.Goal(query=request.query))
            job.finding.add_done_callback(partial(self._on_accepted, job))
        return job.answer and self._answers.first_of(job.answer)

    def _why_not(self, job: Job) -> SesameError:
        request = job.goal.request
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
            return SesameError(f"no image came on {self._finder}/frame", ErrorCode.NO_IMAGE)
        return SesameError(f"{self._finder} did not answer", ErrorCode.TIMEOUT)

    def _on_accepted(self, job: Job, sent: Future) -> None:
        if job.ended.done():
            sent.result().cancel_goal_async()
        elif sent.result().accepted:
            sent.result().get_result_async().add_done_callback(partial(self._on_answer, job))

    def _on_answer(self, job: Job, finished: Future) -> None:
        if job.ended.done():
            return
        job.answer, job.deadline = finished.result().result.answer, time.monotonic() + _GRACE
        if job.answer.outcome != msg.Answer.FOUND:
            return self._end(job)
        if len(job.answer.instances) > 1:
            job.answer.warnings.append("a goal follows one object: this one follows the first")
        self.advance()

    def _follow(self, job: Job, start: Start) -> None:
        def added(work: ThreadFuture[None]) -> None:
            if isinstance(error := work.exception(), Exception):
                self.fail(job, as_sesame_error(error))

        job.answer, job.id = start.answer, start.id or job.key
        is_of_camera = job.is_query and not job.goal.request.query.image.width
        otherwise = job.arrived - (0 if is_of_camera else _LONG_AGO)
        settings = self._parameters.settings
        self._run(partial(self._worker.add, job.key, start, otherwise, settings), added)
        self._on_change()

    def report(self, job: Job, update: msg.TrackUpdate) -> None:
        job.last = update
        job.goal.publish_feedback(Track.Feedback(update=update))

    def fail(self, job: Job, error: SesameError) -> None:
        if not job.ended.done():
            asked = job.goal.request.query
            failed = Answer.failed(error, Query(asked.text, id=asked.id))
            job.answer = outputs.answer_message(failed, Header())
            job.last.state = msg.TrackUpdate.LOST
            self._end(job)

    def _end(self, job: Job) -> None:
        job.ended.set_result(True)
        if job.id:
            self._worker.thread.submit(self._worker.tracker.remove, job.key)
        self._on_change()

    def _on_cancel(self, goal: Any) -> CancelResponse:
        job = self._jobs.get(bytes(goal.goal_id.uuid))
        if job is None or job.ended.done():
            return CancelResponse.REJECT
        if job.id:
            self._end(job)  # the usual end, so the answer stays
            return CancelResponse.ACCEPT
        if job.finding and job.finding.done() and not job.answer:
            job.finding.result().cancel_goal_async()
        self.fail(job, SesameError("the goal was cancelled", ErrorCode.CANCELLED))
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        job = self._jobs[key := bytes(goal.goal_id.uuid)]
        await job.ended
        del self._jobs[key]
        assert job.answer
        if goal.is_cancel_requested:
            goal.canceled()
        elif job.answer.outcome == msg.Answer.ERROR:
            goal.abort()
        else:
            goal.succeed()
        return Track.Result(answer=job.answer, last=job.last)
