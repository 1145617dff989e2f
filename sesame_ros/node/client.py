"""A blocking client for planners."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import rclpy
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from sesame_ros.action import Find
from sesame_ros.msg import Answer, Query
from sesame_ros.node.outputs import duration, image_message

_GRACE_SECONDS = 2.0


class SesameClient:
    """It has a context and a node of its own, so it may be called from inside a ROS callback.

    One thread at a time may use it. `name` is the sesame node's, such as "/left/sesame".
    """

    def __init__(self, name: str = "/sesame") -> None:
        self._name, self._context = name, Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            f"sesame_client_{uuid.uuid4().hex[:8]}", context=self._context
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._find = ActionClient(self.node, Find, f"{name}/find")

    def wait_until_ready(self, timeout: float = 120.0) -> bool:
        return bool(self._find.wait_for_server(timeout))

    def find(
        self,
        text: str,
        *,
        timeout: float = 30.0,
        not_before: Any = None,
        image: np.ndarray | None = None,
        raw: bool = False,
        on_stage: Callable[[str], None] = lambda stage: None,
    ) -> Answer:
        """Always returns an Answer message, also when the node is not there or dies.

        `not_before` is a Time message. `image` is RGB, to use in place of the camera.
        """
        deadline = time.monotonic() + timeout + _GRACE_SECONDS
        if not self.wait_until_ready(timeout):
            return _failure(text, Answer.NOT_ACTIVE, f"{self._name} is not running")
        left = max(deadline - _GRACE_SECONDS - time.monotonic(), 0.001)
        query = Query(text=text, raw=raw, timeout=duration(left))
        if not_before is not None:
            query.not_before = not_before
        if image is not None:
            query.image = image_message(image, Header())
        sent = self._find.send_goal_async(
            Find.Goal(query=query), lambda news: on_stage(news.feedback.stage)
        )
        if goal := self._wait(sent, deadline):
            try:
                if finished := self._wait(goal.get_result_async(), deadline):
                    return finished.result.answer
            except KeyboardInterrupt:
                self._wait(goal.cancel_goal_async(), time.monotonic() + _GRACE_SECONDS)
                raise
        return _failure(text, Answer.TIMEOUT, f"{self._name} did not answer within {timeout:g} s")

    def _wait(self, future: Any, deadline: float) -> Any:
        while not future.done() and time.monotonic() < deadline:
            self._executor.spin_once(0.1)
        return future.result()

    def close(self) -> None:
        self._find.destroy()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def __enter__(self) -> SesameClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _failure(text: str, code: int, cause: str) -> Answer:
    return Answer(outcome=Answer.ERROR, query=text, error_code=code, error_msg=cause)
