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
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.messages.rgbd import names_rectified, to_depth
from sesame_ros.node.common.feeds import Feed
from sesame_ros.node.common.parameters import NodeSettings
from sesame_ros.vision.depth import Depth

_KEPT_DEPTHS = 8
_OTHER_CLOCK = 3600e9  # a stamp this far from now is a bag's or a sensor's own time, not a delay
_RATE_WINDOW = 3.0
_DEPTH_DELAY = 1.0  # the most seconds by which depth is expected to trail its image
_SAME_INSTANT = 5e6  # nanoseconds
_STREAMING = 3.0  # frames a second, from which the next one is soon there
_GLANCE_AFTER, _SILENT_AFTER = 2.5, 4.5  # seconds since a camera that was left last gave a frame
_RESEND = 3.0  # seconds that DDS may take to send a new subscriber what it lost of a frame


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


class Camera:
    def __init__(self, node: Node, on_frame: Callable[[], None]) -> None:
        self._node, self._on_frame = node, on_frame
        self.newest: Frame | None = None
        self.is_resting = False
        self._glimpsed: Frame | None = None  # during the last rest: it only shows that it is alive
        self._rate_before, self._loss_before = 0.0, ""  # that rest
        self._in_use: WeakSet[Frame] = WeakSet()
        self._recent: dict[str, deque[Any]] = {
            p: deque(maxlen=_KEPT_DEPTHS) for p in ("depth", "info")
        }
        self._arrivals: deque[float] = deque(maxlen=512)
        self._pictures = [
            Feed(node, kind, topic, partial(self._take_image, node.resolve_topic_name(topic)))
            for kind, topic in ((Image, "image"), (CompressedImage, "image/compressed"))
        ]
        # Several are queued, or the one that matches a frame could be overwritten unread.
        self._depths = [
            Feed(node, kind, topic, partial(self._take, "depth"), _KEPT_DEPTHS)
            for kind, topic in ((Image, "depth"), (CompressedImage, "depth/compressedDepth"))
        ]
        self._info = Feed(node, CameraInfo, "camera_info", partial(self._take, "info"))
        self._feeds = [*self._pictures, *self._depths, self._info]

    def listen(self) -> None:
        """Call it, or `rest`, each second: publishers come and go."""
        self.is_resting = self._info.group.is_paused = False
        for feed in self._feeds:
            feed.follow_publishers()

    def rest(self) -> None:
        """Leave a camera that `is_streaming`, but for a frame every few seconds."""
        if not self.is_resting:
            self._rate_before, self._loss_before = self.rate, self._loss()
            self._glimpsed, self.newest = self.newest, None
            self.is_resting = self._info.group.is_paused = True  # some send their info only once
            self._recent["depth"].clear()
            for feed in (*self._pictures, *self._depths):
                feed.leave()
        elif not self._was_glimpsed(_GLANCE_AFTER):
            for feed in (each for each in self._pictures if each.has_publisher):
                feed.follow_publishers()

    def close(self) -> None:
        for feed in self._feeds:
            feed.close()
        for recent in self._recent.values():
            recent.clear()
        self._arrivals.clear()
        self.newest = self._glimpsed = None
        self.is_resting = False

    def _take_image(self, topic: str, image: Any) -> None:
        rectified = names_rectified(topic)
        frame = Frame(image, None, None, self._now(), time.monotonic(), time.time_ns(), rectified)
        if self.is_resting:
            self._glimpsed = frame
            for feed in self._pictures:
                feed.leave()
            return
        if self._sends_depth:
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
    def _sends_depth(self) -> bool:
        """By the graph as it is now, since a camera's first image can beat its first depth."""
        has_info = bool(self._recent["info"]) or self._info.has_publisher
        return has_info and any(feed.has_publisher for feed in self._depths)

    def lacks_depth(self, frame: Frame, max_offset: float) -> bool:
        """Whether the camera has depth, and that of this frame is late or lost."""
        if frame.depth is None or frame.info is None or (frame.awaited and frame.is_recent()):
            return self._sends_depth
        if not (frame.stamp and nanoseconds(frame.depth.header.stamp)):
            return False
        # Its own may have been sent before the node was listening, and be nearer than the next.
        was_missed = all(nanoseconds(it.header.stamp) > frame.stamp for it in self._recent["depth"])
        limit = min(max_offset, _SAME_INSTANT / 1e9) if was_missed else max_offset
        return frame.offset(frame.depth) > limit and self._sends_depth

    def _was_glimpsed(self, seconds: float = _SILENT_AFTER) -> bool:
        last = self._glimpsed
        return last is not None and time.monotonic() < last.arrived_steady + seconds

    @property
    def is_streaming(self) -> bool:
        if self.is_resting:
            return self._was_glimpsed() and any(feed.has_publisher for feed in self._pictures)
        return self.newest is not None and self.newest.is_recent() and self.rate >= _STREAMING

    @property
    def is_waking(self) -> bool:
        """It was alive a moment ago, and its first frame since the rest may be on its way."""
        return self.newest is None and self._was_glimpsed(_SILENT_AFTER + _RESEND)

    @property
    def is_stamped(self) -> bool:
        frame = self.newest or self._glimpsed
        return bool(frame and frame.stamp)

    @property
    def rate(self) -> float:
        """During a rest and just after it, as it was before."""
        if self.is_resting or self._was_glimpsed():
            return self._rate_before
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
        if self._glimpsed and self._was_glimpsed() and not self.newest:
            troubles = _lateness(self._glimpsed, self._glimpsed.arrived, max_lag), self._loss_before
        else:
            troubles = str(self.objection(max_age, max_lag) or ""), self._loss()
        return "; ".join(filter(None, troubles))

    def _loss(self) -> str:
        return next(filter(None, (feed.loss() for feed in (*self._pictures, *self._depths))), "")

    def objection(self, max_age: float, max_lag: float, not_before: int = 0) -> SesameError | None:
        """Why the newest frame cannot be used, if it cannot. A limit of 0 seconds is none."""
        if (frame := self.newest or self._glimpsed) is None:
            topics = " or ".join(feed.name for feed in self._pictures)
            return SesameError(f"no frame has arrived on {topics}", ErrorCode.NO_IMAGE)
        if frame is not self.newest:
            cause = f"the camera is silent: its last frame arrived {self.age(frame):.1f} s ago"
        elif 0 < max_age < (age := self.age(frame)):
            cause = f"the newest frame arrived {age:.1f} s ago (max_frame_age)"
        elif lateness := _lateness(frame, self._now(), max_lag):
            cause = lateness
        elif not frame.taken_since(not_before):
            cause = "no frame has been taken since not_before"
        else:
            return None
        return SesameError(cause, ErrorCode.STALE_IMAGE)


def _lateness(frame: Frame, now: int, max_lag: float) -> str:
    if not (frame.stamp and 0 < max_lag * 1e9 < (lag := now - frame.stamp) < _OTHER_CLOCK):
        return ""
    return (
        f"the newest frame is stamped {lag / 1e9:.1f} s ago (max_stamp_lag): "
        "the camera is late, or its clock is not this machine's"
    )
