"""The goal server of every node: a queue, deadlines, cancelling, and exactly one result each."""

from __future__ import annotations

import math
import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future as ThreadFuture
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from rclpy.action import CancelResponse
from rclpy.qos import QoSProfile
from rclpy.task import Future
from std_msgs.msg import Header

from sesame_ros import msg
from sesame_ros.answer import Answer, Query
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.node.common import outputs
from sesame_ros.node.common.lifecycle import BACKLOG, ManagedNode
from sesame_ros.node.common.senders import Sender, SenderAwareServer, clients_of
from sesame_ros.runtime.progress import Progress

_TICK = 0.05
# What a job ends with, by name; "answer" is always there. Each fills the result's field of its
# name, and is published on the topic of its name, where those exist.
Messages = dict[str, Any]


def result_seconds(distribution: str) -> int:
    """How long a finished goal's result is kept.

    Before Jazzy the time runs from the goal's acceptance, so it must outlast the slowest query.
    From Jazzy on it runs from the goal's end, and need not hold every mask for so long.
    """
    return 900 if distribution in ("humble", "iron") else 30


@dataclass(eq=False)
class Job:
    request: Any  # an action's goal or a service's request: it has a `query`
    query: Query
    deadline: float  # a time.monotonic()
    feed_back: Callable[..., None]  # takes the fields of the action's feedback
    result: Future  # of Messages
    arrived: float = field(default_factory=time.monotonic)
    stage: str = ""
    is_started: bool = False
    sender: Sender | None = None  # of an action's goal

    def enter(self, stage: str) -> None:
        if stage != self.stage and not self.result.done():
            self.stage = stage
            self.feed_back(stage=stage)

    def check(self) -> None:
        if self.result.done():
            raise SesameError("the query was already answered", ErrorCode.CANCELLED)


JobKind = TypeVar("JobKind", bound=Job)


class GoalServer(Generic[JobKind]):
    """It lives on the executor's thread. A subclass fills in `admit` and `proceed`."""

    def __init__(
        self, node: ManagedNode[Any], kind: type[JobKind], topics: dict[str, tuple[Any, int]]
    ) -> None:
        """`topics` has each output's type, and how many messages it keeps for a slow subscriber."""
        self.node, self._kind = node, kind
        self.open: list[JobKind] = []  # oldest first
        self._by_goal: dict[bytes, JobKind] = {}
        # Not lifecycle publishers: a query to an inactive node is answered too.
        self.publishers = {
            topic: node.create_publisher(message_type, f"~/{topic}", depth)
            for topic, (message_type, depth) in topics.items()
        }
        self._timer = node.every(_TICK, self.advance)
        self._timer.cancel()

    def admit(self, job: JobKind) -> None:
        """Prepare a new job, or refuse it by raising SesameError."""

    def proceed(self) -> None:
        """Start what can start. Called after any change, and often while a job is open."""

    def why_late(self, job: JobKind, held_up: str = "") -> SesameError:
        held_up = held_up or f"at the stage {job.stage}"
        cause = f"no answer within {job.deadline - job.arrived:.1f} s: {held_up}"
        return SesameError(cause, ErrorCode.TIMEOUT)

    def why_busy(self) -> str:
        """Empty while there is room for another job."""
        waiting = len(self.waiting)
        is_full = waiting >= self.node.settings.max_waiting
        return f"{waiting} queries are waiting (max_waiting)" if is_full else ""

    @property
    def waiting(self) -> list[JobKind]:
        return [job for job in self.open if not job.is_started]

    @property
    def watched(self) -> list[str]:
        return [topic for topic, each in self.publishers.items() if each.get_subscription_count()]

    def describe(self) -> dict[str, Any]:
        running = ", ".join(job.stage for job in self.open if job.is_started)
        return {"queue": len(self.waiting), "running": running}

    def add_service(self, kind: Any, name: str) -> None:
        async def respond(request: Any, response: Any) -> Any:
            return _filled(response, await self.submit(request).result)

        self.node.add_service(kind, name, respond)

    def add_action(self, kind: Any, name: str) -> None:
        backlog = QoSProfile(depth=BACKLOG)
        server: SenderAwareServer = SenderAwareServer(
            self.node,
            kind,
            name,
            partial(self._execute, kind),
            callback_group=self.node.waiting_together,
            handle_accepted_callback=lambda goal: self._on_goal(
                kind, goal, Sender(name, server.sender)
            ),
            cancel_callback=self._on_cancel,
            goal_service_qos_profile=backlog,
            result_service_qos_profile=backlog,
            cancel_service_qos_profile=backlog,
            result_timeout=result_seconds(os.environ.get("ROS_DISTRO", "")),
        )

    def submit(self, request: Any, feed_back: Callable[..., None] = lambda **_: None) -> JobKind:
        asked, timeout = request.query, nanoseconds(request.query.timeout) / 1e9
        job = self._kind(
            request,
            Query(asked.text, asked.raw, asked.id or uuid.uuid4().hex, asked.bare),
            time.monotonic() + (timeout or self.node.settings.default_timeout),
            feed_back,
            Future(executor=self.node.executor),
        )
        try:
            if not self.node.is_active:
                raise SesameError("the node is not active", ErrorCode.NOT_ACTIVE)
            if timeout < 0:
                raise SesameError("the timeout is negative", ErrorCode.BAD_QUERY)
            if cause := self.why_busy():
                raise SesameError(cause, ErrorCode.BUSY)
            self.admit(job)
        except Exception as error:
            self.fail(job, as_sesame_error(error))
            return job
        self.open.append(job)
        self._timer.reset()
        self.advance()
        return job

    def advance(self) -> None:
        for job in [job for job in self.open if time.monotonic() >= job.deadline]:
            self.fail(job, self.why_late(job))
        if self.node.is_active:
            self.proceed()
        if not self.open:
            self._timer.cancel()

    def start(self, job: JobKind, task: Callable[[Progress], Messages]) -> None:
        """Run `task` on the model's thread, and end the job with what it returns or raises."""

        def done(work: ThreadFuture[Messages]) -> None:
            if isinstance(error := work.exception(), Exception):
                self.fail(job, as_sesame_error(error))
            else:
                self.finish(job, work.result())

        job.is_started, thread = True, self.node.thread
        progress = Progress(lambda stage: thread.post(partial(job.enter, stage)), job.check)
        thread.run(partial(task, progress), done)

    def finish(self, job: JobKind, messages: Messages) -> None:
        if job.result.done():
            return
        if job in self.open:
            self.open.remove(job)
        answer = messages["answer"]
        if not nanoseconds(answer.latency):
            answer.latency = outputs.duration(time.monotonic() - job.arrived)
        messages = {"reasons": msg.Reasons(id=answer.id), **messages}
        job.result.set_result({"sightings": msg.Sightings(id=answer.id), **messages})
        self.node.diagnostics.record(answer)
        for topic in sorted(messages.keys() & self.publishers.keys(), key="answer".__eq__):
            self.publishers[topic].publish(messages[topic])  # the answer last

    def fail(self, job: JobKind, error: SesameError, header: Header | None = None) -> None:
        """Answer now. If the model is working on the job, it stops at its next check."""
        answer, engine = Answer.failed(error, job.query), self.node.engine
        answer.model = engine.name if engine else ""
        self.finish(job, {"answer": outputs.answer_message(answer, header or Header())})

    def cancel(self, job: JobKind) -> None:
        self.fail(job, SesameError("the goal was cancelled", ErrorCode.CANCELLED))

    def stop(self, cause: str) -> None:
        for job in list(self.open):
            self.fail(job, SesameError(cause, ErrorCode.NOT_ACTIVE))

    def drop_abandoned(self) -> None:
        """Call it each second."""
        for job in list(self.open):
            if sender := job.sender:
                sender.update(clients_of(self.node, sender.action), time.monotonic())
                if sender.is_gone:
                    self.fail(job, SesameError("the goal's client has gone", ErrorCode.CANCELLED))

    def _on_goal(self, kind: Any, goal: Any, sender: Sender) -> None:
        def feed_back(**fields: Any) -> None:
            goal.publish_feedback(kind.Feedback(**fields))

        goal.execute()
        self._make_room()
        job = self._by_goal[_key(goal)] = self.submit(goal.request, feed_back)
        job.sender = sender
        sender.update(clients_of(self.node, sender.action), time.monotonic())

    def _make_room(self) -> None:
        """A goal with no deadline must not keep its place for good if its client may be dead."""
        for job in [job for job in self.open if job.deadline == math.inf]:
            if job.sender and job.sender.may_be_gone and self.why_busy():
                cause = "its place was needed, and its client seems to have gone"
                self.fail(job, SesameError(cause, ErrorCode.CANCELLED))

    def _on_cancel(self, goal: Any) -> CancelResponse:
        job = self._by_goal.get(_key(goal))
        if job is None or job.result.done():  # too late: its answer is already out
            return CancelResponse.REJECT
        self.cancel(job)
        return CancelResponse.ACCEPT

    async def _execute(self, kind: Any, goal: Any) -> Any:
        result = _filled(kind.Result(), await self._by_goal[_key(goal)].result)
        del self._by_goal[_key(goal)]
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.answer.outcome == msg.Answer.ERROR:
            goal.abort()
        else:
            goal.succeed()
        return result


def _filled(result: Any, messages: Messages) -> Any:
    for name in result.get_fields_and_field_types().keys() & messages.keys():
        setattr(result, name, messages[name])
    return result


def _key(goal: Any) -> bytes:
    return bytes(goal.goal_id.uuid)
