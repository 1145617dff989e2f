"""A real node in its own process, and a ROS node to talk to it. The tests use this too."""

from __future__ import annotations

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rclpy
from lifecycle_msgs.srv import GetState
from rclpy.action import ActionClient
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from sesame_ros.action import Find
from sesame_ros.msg import Answer, Query
from sesame_ros.node.common.outputs import duration
from sesame_ros.srv import Ask


def isolate() -> None:
    """Keep discovery on this machine, in a domain that a robot is unlikely to use."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(random.SystemRandom().randint(60, 100))


def start_node(
    namespace: str,
    log: Path | None = None,
    program: Sequence[str] = ("-m", "sesame_ros"),
    command: str | Sequence[str] = "node",
    **parameters: Any,
) -> subprocess.Popen[bytes]:
    arguments = [part for name, value in parameters.items() for part in ("-p", f"{name}:={value}")]
    with open(log or os.devnull, "ab") as output:
        return subprocess.Popen(
            [
                sys.executable,
                *program,
                *([command] if isinstance(command, str) else command),
                "--ros-args",
                "-r",
                f"__ns:={namespace}",
                *arguments,
            ],
            stdout=output,
            stderr=output,
        )


class Peer:
    """Its callbacks run only while it waits."""

    def __init__(self, namespace: str) -> None:
        self.context = Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            f"peer_{os.getpid()}",
            namespace=namespace,
            context=self.context,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self.service = self.node.create_client(Ask, "sesame/ask")
        self.action = ActionClient(self.node, Find, "sesame/find")

    def until(self, condition: Callable[[], Any], timeout: float = 120.0) -> Any:
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout} s")
            self._executor.spin_once(0.05)
        return value

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def result(self, future: Any, timeout: float = 120.0) -> Any:
        self.until(future.done, timeout)
        return future.result()

    def wait_for_node(self, process: subprocess.Popen[bytes] | None = None) -> None:
        def ready() -> bool:
            if process and process.poll() is not None:
                raise RuntimeError(f"the node exited with {process.returncode}")
            return bool(self.service.service_is_ready() and self.action.server_is_ready())

        self.until(ready, 300)
        self.meet("sesame")

    def meet(self, name: str) -> None:
        """Wait until that node has discovered all that this one publishes and subscribes to.

        Discovery keeps its order, so a node that can answer a new client knows all that is older.
        """
        client = self.node.create_client(GetState, f"{name}/get_state")
        self.until(client.service_is_ready, 300)
        replies: list[Any] = []

        def is_answered() -> bool:
            replies.append(client.call_async(GetState.Request()))  # an early reply can be dropped
            self._executor.spin_until_future_complete(replies[-1], 1.0)
            return any(each.done() for each in replies)

        self.until(is_answered, 300)
        self.node.destroy_client(client)

    def ask(self, text: str, **fields: Any) -> Answer:
        return self.result(self.service.call_async(Ask.Request(query=query(text, **fields)))).answer

    def send(self, text: str, feedback: Any = None, **fields: Any) -> Any:
        return self.result(
            self.action.send_goal_async(Find.Goal(query=query(text, **fields)), feedback)
        )

    def close(self) -> None:
        self.action.destroy()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()


def query(text: str, timeout: float = 0.0, **fields: Any) -> Query:
    return Query(text=text, timeout=duration(timeout), **fields)
