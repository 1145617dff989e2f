"""Quarter turns that stand a picture upright, for a camera that is sideways or upside down."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from sesame_ros.answer import Answer, Box3D, Instance, Reason
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.lens import Intrinsics
from sesame_ros.vision.poses import moved, quaternion_of, rotation_of

_LEAST_SLANT = 0.3  # of gravity across the picture; a camera that looks straight down has no top
_QUARTER = np.array([[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
# OpenCV's coefficients that are the x and y of a vector: tangential, thin prism twice, and tilt.
_LENS_VECTORS = ([3, 2], [8, 10], [9, 11], [12, 13])


@dataclass(frozen=True)
class Roll:
    """Anticlockwise quarter turns of a picture. Each method gives what the turned camera sees."""

    quarters: int = 0

    @classmethod
    def to_upright(cls, up: np.ndarray | None) -> Roll:
        """`up` is the unit vector against gravity in the optical frame, or None if unknown."""
        if up is None or not np.hypot(up[0], up[1]) >= _LEAST_SLANT:
            return cls()
        return cls(round(float(np.arctan2(up[0], -up[1])) / (np.pi / 2)) % 4)

    @property
    def back(self) -> Roll:
        return Roll(-self.quarters % 4)

    @property
    def _matrix(self) -> np.ndarray:
        """(4, 4): takes points from the camera's frame to the turned camera's."""
        return np.linalg.matrix_power(_QUARTER, self.quarters)

    def pixels(self, pixels: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rot90(pixels, self.quarters)) if self.quarters else pixels

    def pose(self, pose: np.ndarray) -> np.ndarray:
        """From the camera's (4, 4) pose in any frame."""
        return pose @ self._matrix.T

    def lens(self, lens: Intrinsics) -> Intrinsics:
        bends = np.array(lens.distortion)
        if len(bends) and not lens.fisheye:
            bends = np.pad(bends, (0, 14 - len(bends)))
            for pair in _LENS_VECTORS:
                bends[pair] = self._matrix[:2, :2] @ bends[pair]
        for _ in range(self.quarters):
            lens = replace(lens, fx=lens.fy, fy=lens.fx, cx=lens.cy, cy=1 - lens.cx)
        return replace(lens, distortion=tuple(bends[: len(lens.distortion)].tolist()))

    def depth(self, depth: Depth) -> Depth:
        up = None if depth.up is None else moved(depth.up, self._matrix)
        return Depth(self.pixels(depth.metres), self.lens(depth.camera), up)

    def instance(self, instance: Instance) -> Instance:
        if not self.quarters:
            return instance
        box, placed = instance.box3d, instance.placed
        return replace(
            instance,
            mask=self.pixels(instance.mask),
            box3d=self._box(box) if box else None,
            placed=replace(placed, viewpoint=self.pose(placed.viewpoint)) if placed else None,
        )

    def answer(self, answer: Answer) -> Answer:
        """Of an answer about one picture, whose size it holds."""
        if not self.quarters:
            return answer
        size = answer.image_width, answer.image_height
        return replace(
            answer,
            instances=[*map(self.instance, answer.instances)],
            alternatives=[*map(self.instance, answer.alternatives)],
            reasons=[self.reason(each, *size) for each in answer.reasons],
            destination=answer.destination and self.answer(answer.destination),
            image_width=size[self.quarters % 2],
            image_height=size[1 - self.quarters % 2],
        )

    def reason(self, reason: Reason, width: int, height: int) -> Reason:
        """`width` and `height` are the picture's, before it is turned."""
        x, y, across, down = reason.bbox
        for _ in range(self.quarters if across else 0):
            x, y, across, down, width, height = y, width - x - across, down, across, height, width
        return replace(reason, bbox=(x, y, across, down))

    def _box(self, box: Box3D) -> Box3D:
        matrix = self._matrix
        return replace(
            box,
            centre=moved(box.centre, matrix),
            orientation=quaternion_of(matrix[:3, :3] @ rotation_of(box.orientation)),
            points=moved(box.points, matrix).astype(box.points.dtype),
            up=None if box.up is None else moved(box.up, matrix),
        )
