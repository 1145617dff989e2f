"""The queue of queries. It lives on the executor's thread, and answers each exactly once."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future as ThreadFuture
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header, String

from sesame_ros import msg
from sesame_ros.answer import Answer, Query
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.language.command import understand
from sesame_ros.language.text import check_text
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.node import outputs
from sesame_ros.node.camera import Camera, Frame
from sesame_ros.node.handover import Handover
from sesame_ros.node.parameters import Parameters, Settings
from sesame_ros.node.worker import Turn, Worker
from sesame_ros.runtime.progress import Progress

_TICK = 0.05
MAX_NAME = 256  # characters of a conversation's name


@dataclass(eq=False)
class Job:
    query: Query
    deadline: float
    not_before: int
    frame: Frame | None  # its own, or None for the camera's
    on_stage: Callable[[str], None]
    result: Future  # of a msg.Answer
    turn: Turn | None = None
    sightings: msg.Sightings | None = None  # set with the result
    arrived: float = field(default_factory=time.monotonic)
    stage: str = ""


class Dispatcher:
    def __init__(
        self,
        node: Node,
        parameters: Parameters[Settings],
        worker: Worker,
        publishers: dict[str, Any],
        on_answer: Callable[[msg.Answer], None],
    ) -> None:
        self._node, self._parameters, self._worker = node, parameters, worker
        self._publishers, self._on_answer = publishers, on_answer
        self.camera = Camera(node, self._advance)
        self.active = False
        self.waiting: list[Job] = []
        self.running: Job | None = None
        self._busy = False  # the worker may still be winding down from a job that was answered
        self._ahead: Frame | None = None
        self._ahead_seconds = 0.0  # that it took to encode
        self._tried_ahead: Frame | None = None
        self.is_resting = False  # it has left the camera's topics
        self._last_needed = time.monotonic()
        self._post = Handover(node).post
        # A steady clock, so that deadlines hold while simulated time is paused.
        self._timer = node.create_timer(
            _TICK, self._advance, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._timer.cancel()

    def submit(
        self,
        request: msg.Query,
        on_stage: Callable[[str], None] = lambda _: None,
        turn: Turn | None = None,
    ) -> Job:
        settings, timeout = self._parameters.settings, nanoseconds(request.timeout) / 1e9
        job = Job(
            Query(request.text, request.raw, request.id or uuid.uuid4().hex, request.bare),
            time.monotonic() + (timeout or settings.default_timeout),
            nanoseconds(request.not_before),
            _own_frame(request),
            on_stage,
            Future(executor=self._node.executor),
            turn,
        )
        try:
            if not self.active:
                raise SesameError("the node is not active", ErrorCode.NOT_ACTIVE)
            if timeout < 0:
                raise SesameError("the timeout is negative", ErrorCode.BAD_QUERY)
            check_text(request.text, settings.max_characters)
            if turn is None:  # in a conversation, "that one" may name something
                understand(job.query)
            elif len(str(turn.conversation)) > MAX_NAME:
                cause = f"the conversation's name is over {MAX_NAME} characters"
                raise SesameError(cause, ErrorCode.BAD_QUERY)
            if len(self.waiting) >= settings.max_waiting:
                raise SesameError(
                    f"{len(self.waiting)} queries are waiting (max_waiting)", ErrorCode.BUSY
                )
        except SesameError as error:
            self.fail(job, error)
            return job
        if settings.target_frame or (turn and turn.target_frame):
            self._worker.transforms.listen()
        self.waiting.append(job)
        if self.is_resting:
            self.watch_camera()
        self._enter(job, "queued")
        self._timer.reset()
        self._advance()
        return job

    def watch_camera(self) -> None:
        """Call it now and then. Merely receiving large frames costs a good share of a core."""
        settings = self._parameters.settings
        is_idle = 0 < settings.rest_after < time.monotonic() - self._last_needed
        self.is_resting = is_idle and not (self._jobs() or settings.look_ahead)
        if self.is_resting:
            self.camera.close()
        else:
            self.camera.listen()

    def fail(self, job: Job, error: SesameError) -> None:
        """Answer now. If the model is working on the job, it stops at its next check."""
        answer = Answer.failed(error, job.query)
        answer.model = self._worker.engine.name if self._worker.engine else ""
        header = job.frame.image.header if job.frame else Header()
        self._finish(job, {"answer": outputs.answer_message(answer, header)})

    def stop(self, cause: str) -> None:
        self.active = False
        for job in self._jobs():
            self.fail(job, SesameError(cause, ErrorCode.NOT_ACTIVE))
        self.camera.close()
        self._ahead = self._tried_ahead = None

    def _jobs(self) -> list[Job]:
        return [*filter(None, [self.running]), *self.waiting]

    def _finish(self, job: Job, messages: dict[str, Any]) -> None:
        if job.result.done():
            return
        if job in self.waiting:
            self.waiting.remove(job)
        elif job is self.running:
            self.running = None
        answer, job.frame = messages.pop("answer"), None
        self._last_needed = time.monotonic()
        answer.latency = outputs.duration(time.monotonic() - job.arrived)
        job.sightings = messages.pop("sightings", None) or msg.Sightings(id=answer.id)
        if job.turn or self._parameters.settings.target_frame:
            messages["sightings"] = job.sightings
        if answer.reply:
            messages["say"] = String(data=answer.reply)
        job.result.set_result(answer)
        for topic, message in {**messages, "answer": answer}.items():
            self._publishers[topic].publish(message)
        self._on_answer(answer)

    def _enter(self, job: Job, stage: str) -> None:
        if stage != job.stage and not job.result.done():
            job.stage = stage
            job.on_stage(stage)

    def _advance(self) -> None:
        """Fail what is overdue, and give the worker the oldest job that has a frame."""
        settings, now = self._parameters.settings, time.monotonic()
        for job in self._jobs():
            objection = None
            if not job.frame:
                objection = self.camera.objection(self.camera.newest, settings, job.not_before)
            waited_enough = now >= min(job.arrived + settings.frame_wait, job.deadline)
            if objection and waited_enough and not job.not_before:
                self.fail(job, objection)
            elif now >= job.deadline:
                held_up = objection or f"at the stage {job.stage}"
                cause = f"no answer within {job.deadline - job.arrived:.1f} s: {held_up}"
                self.fail(job, SesameError(cause, ErrorCode.TIMEOUT))
            elif objection:
                self._enter(job, "waiting_for_frame")
            elif not self._busy and not self._follows_another(job):
                self._start(job, settings)
        if not self._jobs():
            self._timer.cancel()
            if self.active and settings.look_ahead and not self._busy:
                self._look_ahead(settings)

    def _follows_another(self, job: Job) -> bool:
        """A "yes" must not overtake a request of its conversation that waits for a frame."""
        name, earlier = job.turn and job.turn.conversation, self.waiting[: self.waiting.index(job)]
        return bool(name) and any(it.turn and it.turn.conversation == name for it in earlier)

    def _start(self, job: Job, settings: Settings) -> None:
        self.waiting.remove(job)
        self.running, job.frame = job, job.frame or self._frame_for(job, settings)
        assert job.frame  # the camera had no objection

        def check() -> None:
            if job.result.done():
                raise SesameError("the query was already answered", ErrorCode.CANCELLED)

        def done(work: ThreadFuture[Any]) -> None:
            if isinstance(error := work.exception(), Exception):
                self.fail(job, as_sesame_error(error))
            else:
                self._finish(job, work.result())

        progress = Progress(lambda stage: self._post(partial(self._enter, job, stage)), check)
        watched = [
            topic for topic, each in self._publishers.items() if each.get_subscription_count()
        ]
        work = (job.query, job.frame, settings, progress, watched, job.turn)
        self._run(partial(self._worker.answer, *work), done)

    def _frame_for(self, job: Job, settings: Settings) -> Frame | None:
        ahead = self._ahead if settings.look_ahead else None
        if ahead and ahead.taken_since(job.not_before):
            newest = self.camera.newest
            in_order = newest and ahead.stamp <= newest.stamp  # not from before a jump back
            # It is one encode old when it is ready, and two by the time that the next one is.
            limit = settings.look_ahead_max_age
            limit = 2 * self._ahead_seconds + 1 if limit < 0 else limit
            if in_order and self.camera.age(ahead) <= limit:
                return ahead
        return self.camera.newest

    def _look_ahead(self, settings: Settings) -> None:
        frame, start = self.camera.newest, time.monotonic()
        if frame is None or frame is self._tried_ahead:
            return

        def check() -> None:
            if self.waiting or not self.active:
                raise SesameError("a query came", ErrorCode.CANCELLED)

        def done(work: ThreadFuture[Any]) -> None:
            if not work.exception() and self.active:  # a bad frame is reported to whoever asks
                self._ahead, self._ahead_seconds = frame, time.monotonic() - start

        self._tried_ahead = frame
        self._run(partial(self._worker.look_ahead, frame, settings, Progress(check=check)), done)

    def _run(self, task: Callable[[], Any], done: Callable[[ThreadFuture[Any]], None]) -> None:
        def finished(work: ThreadFuture[Any]) -> None:
            self._busy = False
            done(work)
            self._advance()

        self._busy = True
        self._worker.thread.submit(task).add_done_callback(
            lambda work: self._post(partial(finished, work))
        )


def _own_frame(request: msg.Query) -> Frame | None:
    image, depth, info = request.image, request.depth, request.camera_info
    if not (len(image.data) or image.width or image.height):
        return None
    return Frame(
        image, depth if len(depth.data) else None, info if info.k[0] or info.p[0] else None
    )
