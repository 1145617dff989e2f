"""The one thread that uses a node's model, and the way back from it to the executor's thread."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future as ThreadFuture
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.task import Future

from sesame_ros.runtime.priority import lower_priority


class ModelThread:
    """Tasks run in order. `on_free` is called on the executor's thread after each that is `run`."""

    def __init__(self, node: Node, niceness: int, on_free: Callable[[], None]) -> None:
        self._node, self._on_free, self._unfinished = node, on_free, 0
        self.submit = ThreadPoolExecutor(1, "model", lower_priority, (niceness,)).submit
        self._posted: deque[Callable[[], None]] = deque()
        self._wake = node.create_guard_condition(self._drain)

    @property
    def is_busy(self) -> bool:
        return self._unfinished > 0

    def run(self, task: Callable[[], Any], done: Callable[[ThreadFuture[Any]], None]) -> None:
        """`done` is called on the executor's thread."""

        def finished(work: ThreadFuture[Any]) -> None:
            self._unfinished -= 1
            done(work)
            self._on_free()

        self._unfinished += 1
        self.submit(task).add_done_callback(lambda work: self.post(partial(finished, work)))

    async def result_of(self, task: Callable[[], Any]) -> Any:
        """For a service's callback: the executor goes on meanwhile."""
        finished = Future(executor=self._node.executor)
        self.run(task, finished.set_result)
        return (await finished).result()

    def post(self, call: Callable[[], None]) -> None:
        """From any thread: leave a call for the executor's thread to make."""
        self._posted.append(call)
        self._wake.trigger()

    def _drain(self) -> None:
        while self._posted:
            self._posted.popleft()()
