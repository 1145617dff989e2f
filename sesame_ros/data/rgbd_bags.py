"""A robot's bag as frames, each with its depth and its pose."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from sesame_ros.data.bag_files import COMPRESSED, IMAGE, Bag
from sesame_ros.data.bag_transforms import is_static, tf_topics
from sesame_ros.errors import DataError
from sesame_ros.messages.camera import nanoseconds, to_rgb
from sesame_ros.messages.rgbd import names_rectified, to_depth
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.transforms import JUMP, TransformError, TransformTree
from sesame_ros.vision.viewpoints import Localisation, Posed, Viewpoints

INFO = "sensor_msgs/msg/CameraInfo"
_PATIENCE = 2 * 10**9  # nanoseconds of the recording for which a frame awaits its depth and pose
_MOST_WAITING, _KEPT_DEPTHS = 120, 30
_FIXED_FRAMES = ("map", "odom", "world")


@dataclass
class BagFrame:
    """Its messages are not decoded."""

    number: int  # on its topic
    recorded: int  # nanoseconds
    image: Any
    rectified: bool
    viewpoints: Viewpoints
    depth: Any = None
    info: Any = None
    where: Localisation | None = None  # if a pose was asked for, and is known
    no_pose: str = ""  # why not
    ground: Posed | None = None  # in a frame whose z is up
    up: np.ndarray | None = None  # (3,) against gravity; without `ground`, of another moment

    @property
    def pose(self) -> np.ndarray | None:
        return self.where.pose if self.where else None

    @property
    def stamp(self) -> int:
        return nanoseconds(self.image.header.stamp)

    def offset(self, message: Any) -> int:
        return abs(nanoseconds(message.header.stamp) - self.stamp)

    def depth_for(self, image: np.ndarray) -> Depth:
        """Raises SesameError, saying why there is none."""
        size = image.shape[1], image.shape[0]
        depth = to_depth(self.image, self.depth, self.info, size, self.rectified)
        self.viewpoints.check_aligned(self.image.header.frame_id, self.depth.header.frame_id)
        return replace(depth, up=self.ground.up if self.ground else None)

    def pixels(self) -> tuple[np.ndarray, Depth]:
        image = to_rgb(self.image)
        return image, self.depth_for(image)


def depth_topics(bag: Bag, image: str, depth: str = "", info: str = "") -> tuple[str, str]:
    """The depth and camera_info topics that go with `image`. Raises DataError if it is unclear."""
    ours = _first(bag, image).header.frame_id

    def choose(wanted: str, topics: list[str], what: str) -> str:
        def rank(topic: str) -> tuple[bool, bool, int, bool]:
            is_aligned = bool(re.search("aligned|registered|depth_to", topic)) and what == "depth"
            shared = len({*PurePosixPath(topic).parents} & {*PurePosixPath(image).parents})
            is_raw = bag.topics[topic] != COMPRESSED
            return _first(bag, topic).header.frame_id == ours, is_aligned, shared, is_raw

        named = [each for each in topics if each.lstrip("/") == wanted.strip().lstrip("/")]
        ranks = {} if wanted else {topic: rank(topic) for topic in topics}
        best = named or [topic for topic, it in ranks.items() if it == max(ranks.values())]
        if len(best) != 1:
            raise DataError(
                f"name the {what} of {image} with --{what.replace('_', '-')}-topic; "
                f"{bag.path} has {', '.join(topics) or 'none'}"
            )
        return best[0]

    pictures = [each for each in bag.topics_of(IMAGE, COMPRESSED) if each != image]
    depths = [each for each in pictures if depth or _is_depth(each, _first(bag, each))]
    return choose(depth, depths, "depth"), choose(info, bag.topics_of(INFO), "camera_info")


def _first(bag: Bag, topic: str) -> Any:
    if (first := next(bag.read([topic]), None)) is None:
        raise DataError("; ".join(bag.problems) or f"{topic} holds no message")
    return first[1]


def _is_depth(topic: str, message: Any) -> bool:
    encoding = (getattr(message, "encoding", "") or getattr(message, "format", "")).lower()
    is_grey = encoding == "mono16" and "depth" in topic
    return is_grey or bool(re.search("depth|16uc1|32fc1|64fc1", encoding))


class Recording:
    """`depth` and `info` are topics, or empty for none. `tf` is a topic, or empty to choose."""

    def __init__(self, bag: Bag, image: str, depth: str = "", info: str = "", tf: str = "") -> None:
        self._bag, self._topics = bag, (image, depth, info)
        _, first = next(bag.read([image]), (0, None))
        self._camera = first.header.frame_id if first else ""
        topics = tf_topics(bag, image, self._camera, tf)
        self._static = [each for each in topics if is_static(each)]
        self._moving = [each for each in topics if not is_static(each)]
        self.transforms = self._static_transforms()
        self.viewpoints = Viewpoints(self.transforms)

    def _static_transforms(self) -> TransformTree:
        """Read first, since they may have been recorded after the first frames."""
        tree = TransformTree()
        for _, message in self._bag.read(self._static):
            tree.add(message.transforms, static=True)
        return tree

    def _locate(self, frame: BagFrame, target: str, now: int) -> bool:
        """Set its pose and gravity, and tell whether tf can add nothing more."""
        seen = frame.image.header.frame_id, frame.stamp, (now - frame.recorded) / 1e9
        if target and frame.where is None:
            try:
                frame.where = self.viewpoints.localise(target, *seen)
            except TransformError as error:
                frame.no_pose = str(error)
        if not (frame.ground and frame.ground.is_fixed):
            frame.ground = self.viewpoints.ground(*seen, prefer=target)
            frame.up = self.viewpoints.up(*seen[:2])
        if target:
            return frame.where is not None
        return not self._moving or bool(frame.ground and frame.ground.is_fixed)

    def fixed_frame(self) -> str:
        """The frame above the camera's that is most likely to stand still."""
        tree, camera = self._static_transforms(), _first(self._bag, self._topics[0]).header.frame_id
        for _, message in self._bag.read(self._moving):
            tree.add(message.transforms)
            if "map" in tree.ancestors(camera):
                break
        if len(above := tree.ancestors(camera)) == 1:
            raise DataError(f"{self._bag.path} has no tf for the camera's frame {camera!r}")
        named = (it for name in _FIXED_FRAMES for it in above if it.split("/")[-1] == name)
        return next(named, above[-1])

    def frames(self, frame: str = "") -> Iterator[BagFrame]:
        """In the order recorded. With `frame`, each has its pose there, at its own stamp."""
        image, depth, info = self._topics
        topics = [*filter(None, self._topics), *self._moving]
        waiting: deque[BagFrame] = deque()
        depths: deque[Any] = deque(maxlen=_KEPT_DEPTHS)
        calibration, count, previous, time = None, 0, 0, 0

        def complete(first: BagFrame) -> bool:
            first.info = calibration
            overtaken = depths and nanoseconds(depths[-1].header.stamp) >= first.stamp
            has_depth = not depth or bool(calibration and overtaken)
            return self._locate(first, frame, time) and has_depth

        def given_up(restart: int) -> Iterator[BagFrame]:
            """The frames from before a jump back to `restart`."""
            while waiting and waiting[0].stamp > restart + JUMP:
                complete(waiting[0])
                yield waiting.popleft()

        for topic, time, message in self._bag.read_named(topics):
            if topic == image:
                new = BagFrame(count, time, message, names_rectified(image), self.viewpoints)
                count += 1
                if 0 < new.stamp < previous - JUMP:  # it may come before the tf that jumps with it
                    yield from given_up(new.stamp)
                    self.transforms.doubt(new.stamp)
                    ahead = depths and nanoseconds(depths[-1].header.stamp) > new.stamp + JUMP
                    depths = deque(() if ahead else depths, _KEPT_DEPTHS)
                new.depth, previous = min(reversed(depths), key=new.offset, default=None), new.stamp
                waiting.append(new)
            elif topic == depth:
                if depths and nanoseconds(message.header.stamp) < nanoseconds(
                    depths[-1].header.stamp
                ):
                    depths.clear()
                depths.append(message)
                for each in waiting:
                    if each.depth is None or each.offset(message) < each.offset(each.depth):
                        each.depth = message
            elif topic == info:
                calibration = message
            else:
                if any(nanoseconds(it.header.stamp) < previous - JUMP for it in message.transforms):
                    for each in waiting:  # while their history is still there
                        self._locate(each, frame, time)
                self.transforms.add(message.transforms)
            while waiting and (
                complete(waiting[0])
                or time > waiting[0].recorded + _PATIENCE
                or len(waiting) > _MOST_WAITING
            ):
                yield waiting.popleft()
        for each in waiting:
            complete(each)
            yield each
