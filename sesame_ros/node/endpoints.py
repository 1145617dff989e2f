"""The ways to ask: two topics, two services and two actions. All go to the dispatcher."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from sesame_ros import action, srv
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.msg import Answer, Query
from sesame_ros.node.dispatcher import Dispatcher, Job
from sesame_ros.node.worker import Turn

# Queries that DDS holds for each endpoint until the executor takes them. Far above max_waiting,
# so that a burst is answered BUSY rather than dropped. It is Fast DDS's own limit by default.
BACKLOG = 400
_COMMAND_TOPIC = Turn(("~/command",))  # not text, so that no caller's name can equal it


def result_seconds(distribution: str) -> int:
    """How long a finished goal's result is kept.

    Before Jazzy the time runs from the goal's acceptance, so it must outlast the slowest query.
    From Jazzy on it runs from the goal's end, and need not hold every mask for so long.
    """
    return 900 if distribution in ("humble", "iron") else 30


class Endpoints:
    def __init__(self, node: Node, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._goals: dict[bytes, Job] = {}
        waiting_together, backlog = ReentrantCallbackGroup(), QoSProfile(depth=BACKLOG)
        node.create_subscription(String, "~/command", self._on_command, backlog)
        node.create_subscription(Query, "~/query", self._on_query, backlog)
        for kind, name in ((srv.Ask, "~/ask"), (srv.Converse, "~/converse")):
            node.create_service(
                kind, name, self._on_request, qos_profile=backlog, callback_group=waiting_together
            )
        self._actions = [
            ActionServer(
                node,
                kind,
                name,
                partial(self._execute, kind),
                callback_group=waiting_together,
                handle_accepted_callback=partial(self._on_goal, kind),
                cancel_callback=self._on_cancel,
                goal_service_qos_profile=backlog,
                result_service_qos_profile=backlog,
                cancel_service_qos_profile=backlog,
                result_timeout=result_seconds(os.environ.get("ROS_DISTRO", "")),
            )
            for kind, name in ((action.Find, "~/find"), (action.Converse, "~/converse"))
        ]

    def _submit(self, request: Any, on_stage: Callable[[str], None] = lambda _: None) -> Job:
        """`request` is any service's request, or any action's goal."""
        converses = hasattr(request, "conversation")
        turn = Turn(request.conversation, request.target_frame.strip()) if converses else None
        return self._dispatcher.submit(request.query, on_stage, turn)

    def _on_command(self, command: String) -> None:
        self._dispatcher.submit(Query(text=command.data), turn=_COMMAND_TOPIC)

    def _on_query(self, query: Query) -> None:
        self._dispatcher.submit(query)

    async def _on_request(self, request: Any, response: Any) -> Any:
        return await _filled(response, self._submit(request))

    def _on_goal(self, kind: Any, goal: Any) -> None:
        def feedback(stage: str) -> None:
            goal.publish_feedback(kind.Feedback(stage=stage))

        goal.execute()
        self._goals[_key(goal)] = self._submit(goal.request, feedback)

    def _on_cancel(self, goal: Any) -> CancelResponse:
        job = self._goals.get(_key(goal))
        if job is None or job.result.done():  # too late: its answer is already out
            return CancelResponse.REJECT
        self._dispatcher.fail(job, SesameError("the goal was cancelled", ErrorCode.CANCELLED))
        return CancelResponse.ACCEPT

    async def _execute(self, kind: Any, goal: Any) -> Any:
        result = await _filled(kind.Result(), self._goals[_key(goal)])
        del self._goals[_key(goal)]
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.answer.outcome == Answer.ERROR:
            goal.abort()
        else:
            goal.succeed()
        return result


async def _filled(response: Any, job: Job) -> Any:
    response.answer = await job.result
    if hasattr(response, "sightings"):
        response.sightings = job.sightings
    return response


def _key(goal: Any) -> bytes:
    return bytes(goal.goal_id.uuid)
