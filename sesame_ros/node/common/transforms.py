"""/tf and /tf_static, into the same tree that bags are read into."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

import numpy as np
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from sesame_ros.node.common.tf_topics import tf_namespace
from sesame_ros.vision.transforms import JUMP, TransformError, TransformTree
from sesame_ros.vision.viewpoints import NotOptical, Viewpoints

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # ROS from PyPI has none
    TFMessage = None


class Listener(Viewpoints):
    """It subscribes only once it is needed, since /tf keeps a Python node busy."""

    def __init__(self, node: Node) -> None:
        super().__init__(TransformTree())
        self._node, self._namespace, self._subscriptions = node, "", list[Any]()
        self._publisher: Any = None
        back = Duration(nanoseconds=-JUMP)
        jumps = JumpThreshold(min_forward=None, min_backward=back, on_clock_change=True)
        self._on_jump = node.get_clock().create_jump_callback(
            jumps, post_callback=lambda jump: self.tree.clear()
        )

    def listen(self) -> None:
        """On the executor's thread, now and then: the robot's own tf may start late."""
        namespace = max(self._namespace, tf_namespace(self._node), key=len)
        if namespace != self._namespace:  # what it has heard was another robot's
            self.close()
            self._namespace = namespace
            super().__init__(TransformTree())
        if self._subscriptions or TFMessage is None:
            return
        add, subscribe = self.tree.add, partial(self._node.create_subscription, TFMessage)
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            subscribe(f"{namespace}/tf", lambda it: add(it.transforms), 100),
            subscribe(f"{namespace}/tf_static", lambda it: add(it.transforms, True), latched),
        ]

    def broadcast(self, transforms: list[Any]) -> None:
        """TransformStamped messages, to the tf that it listens to. On the executor's thread."""
        if TFMessage is not None:
            topic = f"{self._namespace}/tf"
            self._publisher = self._publisher or self._node.create_publisher(TFMessage, topic, 100)
            self._publisher.publish(TFMessage(transforms=transforms))

    def close(self) -> None:
        """Moving frames are dropped, or a later lookup would interpolate across the gap."""
        if self._publisher:
            self._node.destroy_publisher(self._publisher)
            self._publisher = None
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())
        self.tree.clear()

    def await_pose(
        self, target: str, source: str, stamp: int, age: float, until: float
    ) -> np.ndarray:
        """As `pose`. Off the executor, it may wait `until` a time.monotonic()."""
        while True:
            try:
                return self.pose(target, source, stamp, age)
            except TransformError as error:
                if TFMessage is None:
                    raise TransformError("tf2_msgs is not installed") from error
                if time.monotonic() >= until or isinstance(error, NotOptical):
                    raise
            time.sleep(0.02)
