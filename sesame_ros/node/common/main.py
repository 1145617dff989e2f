"""A node's process: one executor thread, and an exit that never waits for the model."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from sesame_ros.errors import SesameError
from sesame_ros.node.common.lifecycle import ManagedNode

_EXIT_SECONDS = 1.0
_FAREWELL_SECONDS = 0.2


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # Two calls, because rclpy ties a severity to each line of code.
        if record.levelno >= logging.WARNING:
            self._log.warning(self.format(record))
        else:
            self._log.info(self.format(record))


def main(ros_args: list[str], kind: Callable[[], ManagedNode[Any]]) -> NoReturn:
    stopping, node = threading.Event(), None

    def on_signal(*_: Any) -> None:
        if node is None or node.is_loading:
            os._exit(0)
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    sys.setswitchinterval(0.0005)  # how long the model's thread can keep the executor waiting
    try:
        rclpy.init(args=ros_args, signal_handler_options=SignalHandlerOptions.NO)
        node = kind()
    except (ParameterException, RuntimeError) as error:
        raise SesameError(" ".join(map(str, error.args))) from error
    logging.getLogger().handlers = [_ToRosLog(node)]
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    started = node.start()
    while started and not stopping.is_set():
        _spin_once(executor, node, 0.2)

    node.stop("the node is shutting down")
    status = 0 if started else 1
    threading.Timer(_EXIT_SECONDS, os._exit, [status]).start()  # DDS can hang in its own shutdown
    until = time.monotonic() + _FAREWELL_SECONDS
    while time.monotonic() < until:  # lets the last answers reach their callers
        _spin_once(executor, node, 0.02)
    node.destroy_node()
    rclpy.try_shutdown()
    # The model's thread may be deep in an encoder, and Python would wait for it.
    os._exit(status)


def _spin_once(executor: SingleThreadedExecutor, node: Node, seconds: float) -> None:
    try:
        executor.spin_once(seconds)
    except Exception:  # such as a reply to a client that died, or a string that is not UTF-8
        node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)
