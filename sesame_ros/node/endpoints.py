"""The four ways to ask: two topics, a service and an action. All go to the dispatcher."""

from __future__ import annotations

from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from sesame_ros.action import Find
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.msg import Answer, Query
from sesame_ros.node.dispatcher import Dispatcher, Job
from sesame_ros.srv import Ask

_BACKLOG = 64  # above max_waiting, so that a burst is answered BUSY rather than dropped
_RESULT_SECONDS = 30  # rclpy's default would hold every mask for a quarter of an hour


class Endpoints:
    def __init__(self, node: Node, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._goals: dict[bytes, Job] = {}
        waiting_together = ReentrantCallbackGroup()
        node.create_subscription(String, "~/command", self._on_command, _BACKLOG)
        node.create_subscription(Query, "~/query", self._on_query, _BACKLOG)
        backlog = QoSProfile(depth=_BACKLOG)
        node.create_service(
            Ask, "~/ask", self._on_ask, qos_profile=backlog, callback_group=waiting_together
        )
        self._action = ActionServer(
            node,
            Find,
            "~/find",
            self._execute,
            callback_group=waiting_together,
            handle_accepted_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            goal_service_qos_profile=backlog,
            result_service_qos_profile=backlog,
            cancel_service_qos_profile=backlog,
            result_timeout=_RESULT_SECONDS,
        )

    def _on_command(self, command: String) -> None:
        self._dispatcher.submit(Query(text=command.data))

    def _on_query(self, query: Query) -> None:
        self._dispatcher.submit(query)

    async def _on_ask(self, request: Ask.Request, response: Ask.Response) -> Ask.Response:
        response.answer = await self._dispatcher.submit(request.query).result
        return response

    def _on_goal(self, goal: Any) -> None:
        def feedback(stage: str) -> None:
            goal.publish_feedback(Find.Feedback(stage=stage))

        goal.execute()
        self._goals[_key(goal)] = self._dispatcher.submit(goal.request.query, feedback)

    def _on_cancel(self, goal: Any) -> CancelResponse:
        job = self._goals.get(_key(goal))
        if job is None or job.result.done():  # too late: its answer is already out
            return CancelResponse.REJECT
        self._dispatcher.fail(job, SesameError("the goal was cancelled", ErrorCode.CANCELLED))
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Find.Result:
        answer = await self._goals[_key(goal)].result
        del self._goals[_key(goal)]
        if goal.is_cancel_requested:
            goal.canceled()
        elif answer.outcome == Answer.ERROR:
            goal.abort()
        else:
            goal.succeed()
        return Find.Result(answer=answer)


def _key(goal: Any) -> bytes:
    return bytes(goal.goal_id.uuid)
