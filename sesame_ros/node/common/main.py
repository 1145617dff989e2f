"""The nodes' process: an executor thread each, and an exit that never waits for the model."""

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
from sesame_ros.node.common.parameters import warn_of_unknown

_EXIT_SECONDS = 1.0
_FAREWELL_SECONDS = _POLL_SECONDS = 0.2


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


def main(ros_args: list[str], make: Callable[[], list[ManagedNode[Any]]]) -> NoReturn:
    """The process ends with its first node. Another that cannot start stays unconfigured."""
    stopping, nodes = threading.Event(), list[ManagedNode[Any]]()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set() if nodes else os._exit(0))
    sys.setswitchinterval(0.0005)  # how long the model's thread can keep an executor waiting
    try:
        rclpy.init(args=ros_args, signal_handler_options=SignalHandlerOptions.NO)
        nodes += make()
    except (ParameterException, RuntimeError) as error:
        raise SesameError(" ".join(map(str, error.args))) from error
    logging.getLogger().handlers = [_ToRosLog(nodes[0])]
    warn_of_unknown(nodes)
    threads = [
        threading.Thread(target=_serve, args=(node, stopping, node is nodes[0])) for node in nodes
    ]
    for thread in threads:
        thread.start()
    while threads[0].is_alive() and not stopping.is_set():
        time.sleep(_POLL_SECONDS)
    status = 0 if stopping.is_set() else 1
    stopping.set()
    for node in nodes:
        node.thread.post(lambda: None)  # wakes its executor
    for node, thread in zip(nodes, threads, strict=True):
        while thread.is_alive() and not node.is_loading:
            thread.join(_POLL_SECONDS)
    if not any(thread.is_alive() for thread in threads):
        threading.Timer(_EXIT_SECONDS, os._exit, [status]).start()  # DDS can hang in its shutdown
        for node in nodes:
            node.destroy_node()
        rclpy.try_shutdown()
    # The model's thread may be deep in an encoder, and Python would wait for it.
    os._exit(status)


def _serve(node: ManagedNode[Any], stopping: threading.Event, is_needed: bool) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    started = node.start()
    if not (started or is_needed):
        node.advertise()  # so that its callers hear NOT_ACTIVE, and a manager can try again
    while (started or not is_needed) and not stopping.is_set():
        _spin_once(executor, node, None)
    node.stop("the node is shutting down")
    until = time.monotonic() + _FAREWELL_SECONDS
    while time.monotonic() < until:  # lets the last answers reach their callers
        _spin_once(executor, node, 0.02)


def _spin_once(executor: SingleThreadedExecutor, node: Node, seconds: float | None) -> None:
    try:
        executor.spin_once(seconds)
    except Exception:  # such as a reply to a client that died, or a string that is not UTF-8
        node.get_logger().error(traceback.format_exc(), throttle_duration_sec=1.0)
