"""A frame's depth, its gravity and its pose in the target frame, each awaited when it is needed."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from std_msgs.msg import Header

from sesame_ros.answer import Answer
from sesame_ros.errors import SesameError
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.parameters import NodeSettings
from sesame_ros.node.common.transforms import Listener
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.geometry import locate, place
from sesame_ros.vision.transforms import TransformError
from sesame_ros.vision.viewpoints import Posed

_TF_LAG = 0.3  # seconds


@dataclass
class Surroundings:
    """For the model's thread. What is missing becomes a warning, never an error."""

    frame: Frame
    pixels: np.ndarray
    settings: NodeSettings
    transforms: Listener
    target: str  # empty: the image's own frame
    until: float  # the time.monotonic() up to which a transform is awaited
    warnings: list[str] = field(default_factory=list)
    in_target: Posed | None = None  # these two are settled by `locate`
    ground: Posed | None = None  # in a frame whose z is up

    def __post_init__(self) -> None:
        self.header = self.frame.image.header  # of its 3D: `depth` names the optical frame in it
        self._source = self.header.frame_id
        with suppress(TransformError):  # now, since a bag may loop while the model runs
            self._look_up(0.0)

    @property
    def _seen(self) -> tuple[str, int, float]:
        """The image's frame, stamp and age."""
        arrived = self.frame.arrived_steady
        return self._source, self.frame.stamp, time.monotonic() - arrived if arrived else 0.0

    def pose_in(self, frame: str) -> np.ndarray:
        """(4, 4) of the optical frame. Raises TransformError."""
        return self.transforms.await_pose(frame, *self._seen, self.until)

    def _look_up(self, until: float) -> None:
        seen, tf = self._seen, self.transforms
        try:
            if self.target and not self.in_target:
                self.in_target = Posed(self.target, tf.await_pose(self.target, *seen, until))
        finally:
            if not (self.ground and self.ground.is_fixed):
                ground = tf.ground(*seen)
                self.ground = ground if ground and ground.is_fixed else self.ground or ground

    def await_ground(self) -> None:
        """Briefly, if tf knows the camera but trails its images, as it does on most robots."""
        until = min(self.until, time.monotonic() + _TF_LAG)
        with suppress(TransformError):  # it may have come while depth was awaited
            self._look_up(0.0)
        while not self.ground and self.depth and self.up is not None and time.monotonic() < until:
            time.sleep(0.01)
            with suppress(TransformError):
                self._look_up(0.0)

    @cached_property
    def up(self) -> np.ndarray | None:
        """Against gravity in the optical frame, near enough to stand the picture upright."""
        wanted = self._source, self.frame.stamp
        if self.target and self.transforms.up(*wanted) is None and self.depth:
            with suppress(TransformError):
                self._look_up(self.until)
        return self.transforms.up(*wanted)

    @cached_property
    def depth(self) -> Depth | None:
        self.frame.wait_for_depth()
        try:
            depth = self.frame.depth_for(self.pixels, self.settings)
            self.transforms.check_aligned(self._source, self.frame.depth.header.frame_id)
            optical = self.transforms.optical(self._source)
        except SesameError as error:
            self.warnings.append(f"no 3D: {error}")
            self.in_target = self.ground = None
            return None
        self.header = Header(stamp=self.header.stamp, frame_id=optical.frame)
        if not self.target:
            self.in_target = Posed(self._source, optical.pose)
        depth.up = self.ground.up if self.ground else None
        return depth

    def locate(self, answer: Answer) -> None:
        """Give its objects their boxes, in the camera's frame and in the target."""
        if not (depth := self.depth):
            return
        earlier = self.ground
        try:
            self._look_up(self.until)
        except TransformError as error:
            self.warnings.append(f"not located in {self.target!r}: {error}")
        has_boxes = all(each.box3d for each in (*answer.instances, *answer.alternatives))
        if self.ground is not earlier or not has_boxes:
            locate(answer, depth.metres, depth.camera, self.ground.up if self.ground else None)
        if posed := self.in_target:
            place(answer, posed.frame, posed.pose, self.frame.stamp, self.header.frame_id)
