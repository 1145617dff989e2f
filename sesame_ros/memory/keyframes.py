"""One remembered view, packed to a fixed budget."""

from __future__ import annotations

import io
import uuid
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from PIL import Image

from sesame_ros.engines.parts import Features
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.images import read_image
from sesame_ros.vision.lens import Intrinsics
from sesame_ros.vision.upright import Roll

MAX_BYTES = 1_000_000  # a keyframe, with its features
MAX_KEYFRAMES = 1000
MAX_SIDE = 1280
_JPEG_BYTES, _DEPTH_PIXELS = 250_000, 320 * 240


@dataclass(eq=False)
class Keyframe:
    """Its image, depth, lens and pose are those of the camera stood upright."""

    jpeg: bytes  # as the camera gave it
    millimetres: np.ndarray  # (height, width) uint16 depth; 0 is no reading
    camera: Intrinsics
    pose: np.ndarray  # (4, 4) of the optical frame, in the memory's frame
    stamp: int  # nanoseconds
    frame_id: str
    roll: Roll = field(default_factory=Roll)  # what stood it upright
    travelled: float = 0.0  # metres that the robot had come
    uid: str = field(default_factory=lambda: uuid.uuid4().hex)  # names its pixels in a file
    number: int = 0  # in order of arrival, which stamps are not if a bag loops
    features: Features | None = field(default=None, repr=False)  # None until it is indexed

    @classmethod
    def of(
        cls, image: np.ndarray, depth: Depth, pose: np.ndarray, stamp: int, frame_id: str
    ) -> Keyframe:
        """`image` is (height, width, 3) uint8 RGB."""
        picture = Image.fromarray(image)
        picture.thumbnail((MAX_SIDE, MAX_SIDE))
        for quality in (92, 80, 60, 35, 15, 3):
            picture.save(packed := io.BytesIO(), "JPEG", quality=quality)
            if packed.tell() <= _JPEG_BYTES:
                break
        as_given = cls(packed.getvalue(), _millimetres(depth), depth.camera, pose, stamp, frame_id)
        return as_given.upright()

    def upright(self) -> Keyframe:
        if not (roll := Roll.to_upright(self.pose[2, :3])).quarters:
            return self
        return replace(
            self,
            millimetres=roll.pixels(self.millimetres),
            camera=roll.lens(self.camera),
            pose=roll.pose(self.pose),
            roll=Roll((self.roll.quarters + roll.quarters) % 4),
            uid=uuid.uuid4().hex,
            features=None,
        )

    @property
    def image(self) -> np.ndarray:
        return self.roll.pixels(read_image(io.BytesIO(self.jpeg)))

    @property
    def depth(self) -> Depth:
        return Depth(self.millimetres * np.float32(0.001), self.camera, self.pose[2, :3])

    @property
    def nbytes(self) -> int:
        arrays = (self.millimetres, *(self.features or {}).values())
        return len(self.jpeg) + sum(each.nbytes for each in arrays)


def _millimetres(depth: Depth) -> np.ndarray:
    values = np.round(np.where(depth.valid, depth.metres, 0) * 1000).astype(np.uint16)
    scale = min(np.sqrt(_DEPTH_PIXELS / values.size), 1)
    size = [max(int(side * scale), 1) for side in values.shape[::-1]]
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
