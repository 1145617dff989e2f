"""The camera topics: the newest frame, whether it is fresh, and the depth that goes with it."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.messages.rgbd import names_rectified, to_depth
from sesame_ros.node.common.parameters import NodeSettings
from sesame_ros.node.common.unread import Unread
from sesame_ros.vision.depth import Depth

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

_KEPT_DEPTHS = 8
_OTHER_CLOCK = 3600e9  # a stamp this far from now is a bag's or a sensor's own time, not a delay
_RATE_WINDOW = 3.0
_DEPTH_DELAY = 1.0  # the most seconds by which depth is expected to trail its image
_SAME_INSTANT = 5e6  # nanoseconds
_LOSS_WINDOW = 10.0  # seconds
_MOST_LOST = 0.1  # as a share of what was sent
_FAST_DDS_ADVICE = (
    "Fast DDS's default buffers are too small for large frames. Set "
    "FASTRTPS_DEFAULT_PROFILES_FILE to sesame_ros's config/fastdds_large_images.xml for the "
    "camera's process, or make the camera reliable"
)


@dataclass(eq=False)
class Frame:
    """Undecoded. Its depth and camera_info improve if nearer ones arrive while it is in use."""

    image: Any
    depth: Any = None
    info: Any = None
    arrived: int = 0  # on the node's clock, which may be simulated
    arrived_steady: float = 0.0
    arrived_wall: int = 0
    rectified: bool = False  # as far as its topic's name tells
    awaited: set[str] = field(default_factory=set)  # parts whose best match may be on its way

    @property
    def stamp(self) -> int:
        return nanoseconds(self.image.header.stamp)

    def taken_since(self, moment: int) -> bool:
        """`moment` may be on the camera's clock, the node's or the wall's: the nearest is meant."""
        if self.stamp and abs(self.stamp - moment) < _OTHER_CLOCK:
            return self.stamp >= moment
        times = filter(None, (self.stamp, self.arrived, self.arrived_wall))
        return min(times, key=lambda each: abs(each - moment), default=0) >= moment

    def offset(self, other: Any) -> float:
        """Seconds between its stamp and another message's."""
        return abs(nanoseconds(other.header.stamp) - self.stamp) / 1e9

    def offer(self, part: str, message: Any) -> None:
        held, stamp = getattr(self, part), nanoseconds(message.header.stamp)
        if held is None or not self.stamp or self.offset(message) <= self.offset(held):
            setattr(self, part, message)
        if part == "info" or not stamp or stamp >= self.stamp - _SAME_INSTANT:
            self.awaited.discard(part)

    def is_recent(self) -> bool:
        return time.monotonic() < self.arrived_steady + _DEPTH_DELAY

    def wait_for_depth(self, until: float = math.inf) -> None:
        """A quick answer can overtake the depth that is on its way. For the model's thread."""
        while self.awaited and self.is_recent() and time.monotonic() < until:
            time.sleep(0.005)
        self.awaited = set()

    def depth_for(self, pixels: np.ndarray, settings: NodeSettings) -> Depth:
        """`pixels` is its image, decoded. Raises SesameError, saying why there is none."""
        size, rectified = (pixels.shape[1], pixels.shape[0]), self.rectified or settings.rectified
        return to_depth(
            self.image, self.depth, self.info, size, rectified, settings.max_depth_offset
        )


class _Feed:
    """Subscribes with whatever QoS the publishers offer.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses most
    large frames from a reliable camera. Until a publisher appears, both are held.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], kept: int = 1
    ) -> None:
        self._node, self._kind, self._callback, self._kept = node, kind, callback, kept
        self.has_publisher = False
        self._topic, self.name = topic, node.resolve_topic_name(topic)
        self._subscriptions: dict[tuple[Any, Any], Any] = {}
        self._counts: deque[tuple[float, int, int]] = deque(maxlen=2048)  # when, received, lost

    def follow_publishers(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.name)]
        self.has_publisher = bool(offers)
        either = (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT)
        self.hold(
            {(qos.reliability, qos.durability) for qos in offers}
            or {(reliability, DurabilityPolicy.VOLATILE) for reliability in either}
        )

    def hold(self, wanted: set[tuple[Any, Any]]) -> None:
        for key in wanted - self._subscriptions.keys():
            qos = QoSProfile(depth=self._kept, reliability=key[0], durability=key[1])
            # A reliable reader gets what it missed, or else something newer, so it loses nothing.
            on_lost = self._on_lost if key[0] == ReliabilityPolicy.BEST_EFFORT else None
            events = SubscriptionEventCallbacks(message_lost=on_lost)
            self._subscriptions[key] = self._node.create_subscription(
                self._kind, self._topic, self._receive, qos, raw=True, event_callbacks=events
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


class Camera:
    def __init__(self, node: Node, on_frame: Callable[[], None]) -> None:
        self._node, self._on_frame = node, on_frame
        self.newest: Frame | None = None
        self._in_use: WeakSet[Frame] = WeakSet()
        self._recent: dict[str, deque[Any]] = {
            p: deque(maxlen=_KEPT_DEPTHS) for p in ("depth", "info")
        }
        self._arrivals: deque[float] = deque(maxlen=512)
        self._pictures = [
            _Feed(node, kind, topic, partial(self._take_image, node.resolve_topic_name(topic)))
            for kind, topic in ((Image, "image"), (CompressedImage, "image/compressed"))
        ]
        # Several are queued, or the one that matches a frame could be overwritten unread.
        self._depths = [
            _Feed(node, kind, topic, partial(self._take, "depth"), _KEPT_DEPTHS)
            for kind, topic in ((Image, "depth"), (CompressedImage, "depth/compressedDepth"))
        ]
        self._info = _Feed(node, CameraInfo, "camera_info", partial(self._take, "info"))
        self._feeds = [*self._pictures, *self._depths, self._info]

    def listen(self) -> None:
        """Call it now and then: publishers come and go."""
        for feed in self._feeds:
            feed.follow_publishers()

    def close(self) -> None:
        for feed in self._feeds:
            feed.hold(set())
        for recent in self._recent.values():
            recent.clear()
        self._arrivals.clear()
        self.newest = None

    def _take_image(self, topic: str, image: Any) -> None:
        rectified = names_rectified(topic)
        frame = Frame(image, None, None, self._now(), time.monotonic(), time.time_ns(), rectified)
        if self.has_depth and (self._recent["info"] or self._info.has_publisher):
            frame.awaited = {"depth", "info"}
        for part, recent in self._recent.items():
            for message in recent:
                frame.offer(part, message)
        self.newest = frame
        self._in_use.add(frame)
        self._arrivals.append(frame.arrived_steady)
        self._on_frame()

    def _take(self, part: str, message: Any) -> None:
        recent = self._recent[part]
        if recent and nanoseconds(message.header.stamp) < nanoseconds(recent[-1].header.stamp):
            recent.clear()  # time went back, and the old stamps will come round again
        recent.append(message)
        for frame in self._in_use:
            # With equal or missing stamps, a much later message would look just as near.
            held = getattr(frame, part)
            nearer = held is None or frame.offset(message) < frame.offset(held)
            if frame is self.newest or (frame.stamp and nearer):
                frame.offer(part, message)

    def _now(self) -> int:
        return self._node.get_clock().now().nanoseconds

    @property
    def has_depth(self) -> bool:
        return bool(self._recent["depth"]) or any(feed.has_publisher for feed in self._depths)

    @property
    def rate(self) -> float:
        since = time.monotonic() - _RATE_WINDOW
        return sum(arrival > since for arrival in self._arrivals) / _RATE_WINDOW

    def age(self, frame: Frame) -> float:
        """Simulated seconds, since nothing moves in a pause; real ones if the clock jumped."""
        now = self._now()
        if 0 < frame.arrived <= now:
            return (now - frame.arrived) / 1e9
        return time.monotonic() - frame.arrived_steady

    def trouble(self, max_age: float, max_lag: float = 0.0) -> str:
        """For diagnostics. Empty if there is none."""
        objection = str(self.objection(max_age, max_lag) or "")
        loss = next(filter(None, (feed.loss() for feed in (*self._pictures, *self._depths))), "")
        return "; ".join(filter(None, (objection, loss)))

    def objection(self, max_age: float, max_lag: float, not_before: int = 0) -> SesameError | None:
        """Why the newest frame cannot be used, if it cannot. A limit of 0 seconds is none."""
        if (frame := self.newest) is None:
            topics = " or ".join(feed.name for feed in self._pictures)
            return SesameError(f"no frame has arrived on {topics}", ErrorCode.NO_IMAGE)
        age, lag = self.age(frame), self._now() - frame.stamp
        if 0 < max_age < age:
            cause = f"the newest frame arrived {age:.1f} s ago (max_frame_age)"
        elif frame.stamp and 0 < max_lag * 1e9 < lag < _OTHER_CLOCK:
            cause = (
                f"the newest frame is stamped {lag / 1e9:.1f} s ago (max_stamp_lag): "
                "the camera is late, or its clock is not this machine's"
            )
        elif not frame.taken_since(not_before):
            cause = "no frame has been taken since not_before"
        else:
            return None
        return SesameError(cause, ErrorCode.STALE_IMAGE)
