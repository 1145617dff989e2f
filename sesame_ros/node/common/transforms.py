"""/tf and /tf_static, into the same tree that bags are read into."""

from __future__ import annotations

import time
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from sesame_ros.node.common.feeds import Pausable
from sesame_ros.node.common.tf_topics import tf_namespace
from sesame_ros.vision.transforms import JUMP, TransformError, TransformTree
from sesame_ros.vision.viewpoints import NotOptical, Viewpoints

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # ROS from PyPI has none
    TFMessage = None

_QUEUED = 400  # messages of /tf that DDS keeps, which is Fast DDS's limit


class Listener(Viewpoints):
    """It subscribes only once it is needed, since /tf keeps a Python node busy."""

    def __init__(self, node: Node) -> None:
        super().__init__(TransformTree())
        self._node, self._namespace, self._subscriptions = node, "", list[Any]()
        self._publisher: Any = None
        self._moving = Pausable()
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
        if self._subscriptions and self._moving.is_paused:
            self._catch_up(self._subscriptions[0])
        self._moving.is_paused = False
        if self._subscriptions or TFMessage is None:
            return
        add, subscribe = self.tree.add, partial(self._node.create_subscription, TFMessage)
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            subscribe(
                f"{namespace}/tf",
                lambda it: add(it.transforms),
                _QUEUED,
                callback_group=self._moving,
            ),
            subscribe(f"{namespace}/tf_static", lambda it: add(it.transforms, True), latched),
        ]

    def rest(self) -> None:
        """Until `listen`, which then reads the last that was sent."""
        self._moving.is_paused = True

    def _catch_up(self, subscription: Any) -> None:
        with subscription.handle:
            taken = (subscription.handle.take_message(TFMessage, False) for _ in range(_QUEUED))
            missed = [message for message, _ in takewhile(bool, taken)]
        if len(missed) == _QUEUED:  # there were more, and a lookup must not interpolate over them
            self.tree.clear()
        for message in missed:
            self.tree.add(message.transforms)

    def may_place(self, target: str, source: str, stamp: int) -> bool:
        """False while tf does not join the two frames, or does so only from a later stamp on."""
        try:
            self.tree.lookup(target, source, min(stamp, self.tree.latest(target, source) or 0))
        except TransformError:
            return TFMessage is None  # it never will
        return True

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
