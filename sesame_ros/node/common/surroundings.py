"""A frame's depth and its pose in the target frame, each awaited only when it is needed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sesame_ros.answer import Answer
from sesame_ros.errors import SesameError
from sesame_ros.messages.rgbd import misalignment
from sesame_ros.node.common.camera import Frame
from sesame_ros.node.common.parameters import NodeSettings
from sesame_ros.node.common.transforms import Listener
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.geometry import locate, place
from sesame_ros.vision.transforms import TransformError

Posed = tuple[str, np.ndarray]  # a frame, and the camera's (4, 4) pose in it


@dataclass
class Surroundings:
    """For the inference thread. What is missing becomes a warning, never an error."""

    frame: Frame
    pixels: np.ndarray
    settings: NodeSettings
    transforms: Listener
    target: str  # empty: the camera's own frame
    until: float  # the time.monotonic() up to which a transform is awaited
    warnings: list[str] = field(default_factory=list)
    in_target: Posed | None = None  # these two are settled by `depth`
    ground: Posed | None = None  # in a frame whose z is up

    def __post_init__(self) -> None:
        self._source = self.frame.image.header.frame_id
        with suppress(TransformError):  # now, since a bag may loop while the model runs
            self._look_up(0.0)

    def _look_up(self, until: float) -> None:
        if not self.target:
            self.in_target = self._source, np.eye(4)
            return
        wanted = self.target, self._source, self.frame.stamp
        self.in_target = self.target, self.transforms.lookup(*wanted, until)
        self.ground = self.transforms.ground(*wanted)
        if not self.frame.stamp:
            self.warnings.append("the image has no stamp, so the latest transform was used")

    @cached_property
    def depth(self) -> Depth | None:
        self.frame.wait_for_depth()
        try:
            depth = self.frame.depth_for(self.pixels, self.settings)
        except SesameError as error:
            self.warnings.append(f"no 3D: {error}")
            self.in_target = self.ground = None
            return None
        self.warnings += misalignment(self.frame.image, self.frame.depth)
        try:
            if not self.in_target:
                self._look_up(self.until)
        except TransformError as error:
            self.warnings.append(f"not located in {self.target!r}: {error}")
        depth.up = self.ground[1][2, :3] if self.ground else None
        return depth

    def locate(self, answer: Answer) -> None:
        if depth := self.depth:
            locate(answer, depth.metres, depth.camera, depth.up)

    def place(self, answer: Answer, posed: Posed) -> None:
        place(answer, *posed, self.frame.stamp, self._source)
