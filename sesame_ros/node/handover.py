"""Calls that another thread leaves for the executor's thread to make."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from rclpy.node import Node


class Handover:
    def __init__(self, node: Node) -> None:
        self._calls: deque[Callable[[], None]] = deque()
        self._wake = node.create_guard_condition(self._drain)

    def post(self, call: Callable[[], None]) -> None:
        self._calls.append(call)
        self._wake.trigger()

    def _drain(self) -> None:
        while self._calls:
            self._calls.popleft()()
