"""The action ~/search. Each goal gets exactly one answer, by its deadline."""

from __future__ import annotations

import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Executor
from concurrent.futures import Future as ThreadFuture
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Header

from sesame_ros.action import Search
from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.node import outputs
from sesame_ros.node.endpoints import result_seconds
from sesame_ros.node.parameters import Parameters
from sesame_ros.node.transforms import Listener
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import move
from sesame_ros.vision.transforms import TransformError, frame_name

if TYPE_CHECKING:
    from sesame_ros.memory.views import Memory


@dataclass(eq=False)
class _Job:
    goal: Any
    query: Query
    seconds: float
    result: Future  # of an Answer
    arrived: float = field(default_factory=time.monotonic)
    work: ThreadFuture[Answer] | None = None
    stage: str = "queued"  # set by the inference thread
    told: str = ""


class Searches:
    def __init__(
        self,
        node: Node,
        parameters: Parameters[Any],
        transforms: Listener,
        memory: Memory,
        thread: Executor,
        before_each: Callable[[], None],
    ) -> None:
        self._node, self._parameters, self._transforms = node, parameters, transforms
        self._memory, self._thread, self._before_each = memory, thread, before_each
        self._jobs: dict[bytes, _Job] = {}
        self._server = ActionServer(
            node,
            Search,
            "~/search",
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            result_timeout=result_seconds(os.environ.get("ROS_DISTRO", "")),
        )

    @property
    def open(self) -> list[_Job]:
        return [job for job in self._jobs.values() if not job.result.done()]

    def advance(self) -> None:
        for job in self.open:
            if job.work and job.work.done():
                if isinstance(error := job.work.exception(), Exception):
                    self._fail(job, as_sesame_error(error))
                else:
                    job.result.set_result(job.work.result())
            elif time.monotonic() > job.arrived + job.seconds:
                cause = f"no answer within {job.seconds:.1f} s: at the stage {job.stage}"
                self._fail(job, SesameError(cause, ErrorCode.TIMEOUT))
            elif job.told != job.stage:
                job.told = job.stage
                job.goal.publish_feedback(Search.Feedback(stage=job.told))

    def stop(self, cause: str) -> None:
        for job in self.open:
            self._fail(job, SesameError(cause, ErrorCode.NOT_ACTIVE))

    def _fail(self, job: _Job, error: SesameError) -> None:
        job.result.set_result(Answer.failed(error, job.query))

    def _on_goal(self, goal: Any) -> None:
        asked, settings, waiting = goal.request.query, self._parameters.settings, len(self.open)
        job = self._jobs[bytes(goal.goal_id.uuid)] = _Job(
            goal,
            Query(asked.text, asked.raw, asked.id or uuid.uuid4().hex, asked.bare),
            nanoseconds(asked.timeout) / 1e9 or settings.default_timeout,
            Future(executor=self._node.executor),
        )
        goal.execute()
        if job.seconds < 0 or asked.image.width:
            cause = "the timeout is negative" if job.seconds < 0 else "a search takes no image"
            self._fail(job, SesameError(cause, ErrorCode.BAD_QUERY))
        elif waiting > settings.max_waiting:
            self._fail(job, SesameError("too many are waiting (max_waiting)", ErrorCode.BUSY))
        else:
            self._before_each()
            target = frame_name(goal.request.target_frame or settings.target_frame)
            job.work = self._thread.submit(self._search, job, settings, target)

    def _search(self, job: _Job, settings: Any, target: str) -> Answer:
        """On the inference thread."""

        def check() -> None:
            if job.result.done():
                raise SesameError("the goal was already answered", ErrorCode.CANCELLED)

        memory, left = self._memory, job.arrived + job.seconds - time.monotonic()
        memory.engine.thresholds = settings.thresholds
        memory.engine.max_characters = settings.max_characters
        progress = Progress(lambda stage: setattr(job, "stage", stage), check)
        answer = memory.search(job.query, progress, index_seconds=left / 2)
        if target and (answer.instances or answer.alternatives):
            try:  # as things stand now: the robot has moved on since it saw them
                return move(answer, target, self._transforms.lookup(target, memory.frame, 0))
            except TransformError as error:
                answer.warnings.append(f"given in {memory.frame!r}, not {target!r}: {error}")
        return answer

    def _on_cancel(self, goal: Any) -> CancelResponse:
        job = self._jobs.get(bytes(goal.goal_id.uuid))
        if job is None or job.result.done():
            return CancelResponse.REJECT
        self._fail(job, SesameError("the goal was cancelled", ErrorCode.CANCELLED))
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        job = self._jobs[key := bytes(goal.goal_id.uuid)]
        answer: Answer = await job.result
        del self._jobs[key]
        shown = next((it.placed for it in (*answer.instances, *answer.alternatives)), None)
        message = outputs.answer_message(answer, outputs.header_of(shown) if shown else Header())
        message.latency = outputs.duration(time.monotonic() - job.arrived)
        said = answer.reply or answer.error_msg
        self._node.get_logger().info(
            f"{answer.query[:80]!r}: {answer.outcome.name}: {said[:300]!r}"
        )
        if goal.is_cancel_requested:
            goal.canceled()
        elif answer.outcome is Outcome.ERROR:
            goal.abort()
        else:
            goal.succeed()
        return Search.Result(
            answer=message,
            sightings=outputs.sightings_message(answer, message),
            views_checked=answer.views_checked or 0,
        )
