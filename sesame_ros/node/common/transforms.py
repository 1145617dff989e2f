"""/tf and /tf_static, into tf2's buffer where that is installed, and our own tree elsewhere."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from sesame_ros.vision.poses import pose_of
from sesame_ros.vision.transforms import (
    CACHE_SECONDS,
    TransformError,
    Transforms,
    TransformTree,
    parts_of,
)

try:
    from tf2_msgs.msg import TFMessage
except ImportError:
    TFMessage = None
try:
    import tf2_ros
except ImportError:
    tf2_ros = None


class Tf2Transforms(Transforms):
    def __init__(self) -> None:
        super().__init__()
        self._buffer = tf2_ros.Buffer(cache_time=Duration(seconds=CACHE_SECONDS))

    def _insert(self, transform: Any, static: bool) -> None:
        insert = self._buffer.set_transform_static if static else self._buffer.set_transform
        insert(transform, "default_authority")

    def _clear(self) -> None:
        self._buffer.clear()  # static transforms stay

    def _lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        try:
            found = self._buffer.lookup_transform(target, source, Time(nanoseconds=stamp))
        except tf2_ros.TransformException as error:
            raise TransformError(str(error)) from error
        return pose_of(*parts_of(found))


class Listener:
    """It subscribes only once it is needed, since /tf keeps a Python node busy."""

    def __init__(self, node: Node) -> None:
        self._node, self._subscriptions = node, list[Any]()
        self._transforms = Tf2Transforms() if tf2_ros else TransformTree()
        self.ground = self._transforms.ground

    def listen(self) -> None:
        """On the executor's thread."""
        if self._subscriptions or TFMessage is None:
            return
        add, subscribe = self._transforms.add, self._node.create_subscription
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            subscribe(TFMessage, "/tf", lambda it: add(it.transforms), 100),
            subscribe(TFMessage, "/tf_static", lambda it: add(it.transforms, static=True), latched),
        ]

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def lookup(self, target: str, source: str, stamp: int, until: float = 0.0) -> np.ndarray:
        """As `Transforms.lookup`. Off the executor, it may wait `until` a time.monotonic()."""
        while True:
            try:
                return self._transforms.lookup(target, source, stamp)
            except TransformError as error:
                if TFMessage is None:
                    raise TransformError("tf2_msgs is not installed") from error
                if time.monotonic() >= until:
                    raise
            time.sleep(0.02)
