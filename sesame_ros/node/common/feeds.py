"""Subscriptions that follow their publishers' QoS, and that can be left unread."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from sesame_ros.node.common.unread import Unread

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

_LOSS_WINDOW = 10.0  # seconds
_MOST_LOST = 0.1  # as a share of what was sent
_FAST_DDS_ADVICE = (
    "Fast DDS's default buffers are too small for large frames. Set "
    "FASTRTPS_DEFAULT_PROFILES_FILE to sesame_ros's config/fastdds_large_images.xml for the "
    "camera's process, or make the camera reliable"
)


class Pausable(ReentrantCallbackGroup):
    """While it is paused, DDS keeps its subscriptions' last messages, and Python does no work."""

    is_paused = False

    def can_execute(self, entity: Any) -> bool:
        return not self.is_paused

    def add_entity(self, entity: Any) -> None:
        """rclpy would keep a reference for good to each subscription that there ever was."""


class Feed:
    """Subscribes with whatever QoS the publishers offer.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses most
    large frames from a reliable camera. Until a publisher appears, both are held.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], kept: int = 1
    ) -> None:
        self._node, self._kind, self._callback, self._kept = node, kind, callback, kept
        self._topic, self.name = topic, node.resolve_topic_name(topic)
        self.group = Pausable()
        self._subscriptions: dict[tuple[Any, Any], Any] = {}
        self._left: list[Any] = []  # publishers whose latched frame would be an old one
        self._counts: deque[tuple[float, int, int]] = deque(maxlen=2048)  # when, received, lost

    @property
    def has_publisher(self) -> bool:
        return bool(self._node.count_publishers(self.name))

    def follow_publishers(self) -> None:
        volatile = DurabilityPolicy.VOLATILE
        offers = {
            (qos.reliability, volatile if each.endpoint_gid in self._left else qos.durability)
            for each in self._node.get_publishers_info_by_topic(self.name)
            for qos in [each.qos_profile]
        }
        either = (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT)
        self._hold(offers or {(reliability, volatile) for reliability in either})

    def leave(self) -> None:
        """Until `follow_publishers`, after which only what is sent from then on arrives."""
        self._left = [it.endpoint_gid for it in self._node.get_publishers_info_by_topic(self.name)]
        self._hold(set())

    def close(self) -> None:
        self._left = []
        self._hold(set())

    def _hold(self, wanted: set[tuple[Any, Any]]) -> None:
        for key in wanted - self._subscriptions.keys():
            # A reliable reader gets what it missed, or else something newer, so it loses nothing.
            on_lost = self._on_lost if key[0] == ReliabilityPolicy.BEST_EFFORT else None
            self._subscriptions[key] = self._node.create_subscription(
                self._kind,
                self._topic,
                self._receive,
                QoSProfile(depth=self._kept, reliability=key[0], durability=key[1]),
                callback_group=self.group,
                event_callbacks=SubscriptionEventCallbacks(message_lost=on_lost),
                raw=True,
            )
        for key in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(key))

    def _receive(self, data: bytes) -> None:
        self._counts.append((time.monotonic(), 1, 0))
        self._callback(Unread(self._kind, data))

    def _on_lost(self, event: Any) -> None:
        self._counts.append((time.monotonic(), 0, event.total_count_change))

    def loss(self) -> str:
        """How much does not reach the node, and what to do about it. Empty if that is little."""
        reliabilities = {key[0] for key in self._subscriptions}
        if not self.has_publisher or ReliabilityPolicy.BEST_EFFORT not in reliabilities:
            return ""
        recent = [each for each in self._counts if each[0] > time.monotonic() - _LOSS_WINDOW]
        received, lost = (sum(each[column] for each in recent) for column in (1, 2))
        is_fast_dds = "fastrtps" in get_rmw_implementation_identifier()
        advice = _FAST_DDS_ADVICE if is_fast_dds else "raise the network's buffers, or compress"
        if lost > max(_MOST_LOST * (received + lost), 2):
            return f"{lost / (received + lost):.0%} of {self.name} is being lost: {advice}"
        if not self._counts:  # a loss is noticed only when something later arrives
            return f"nothing arrives from the best-effort {self.name}. If it is sending: {advice}"
        return ""
