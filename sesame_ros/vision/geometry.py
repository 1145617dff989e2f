"""A mask and aligned depth, to a box in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.answer import Answer, Box3D, Instance

MIN_POINTS = 10
MIN_VALID_FRACTION = 0.05  # below this, the readings are more likely of what is behind it
MAX_POINTS = 20_000
_MIN_SIZE = 0.005


@dataclass(frozen=True)
class Intrinsics:
    """In units of the image's width and height, so that they hold at any resolution."""

    fx: float
    fy: float
    cx: float  # from the left edge of the first pixel
    cy: float

    @classmethod
    def of(cls, fx: float, fy: float, cx: float, cy: float, width: int, height: int) -> Intrinsics:
        return cls(fx / width, fy / height, (cx + 0.5) / width, (cy + 0.5) / height)


def locate(answer: Answer, depth: np.ndarray, camera: Intrinsics) -> None:
    """Box each instance and alternative. `depth` is in metres; 0, NaN and inf are unknown."""
    for instance in (*answer.instances, *answer.alternatives):
        _locate(instance, depth, camera)
        if instance.box3d is None:
            answer.warnings.append(
                f"no 3D for {instance.label!r}: too few of its pixels have depth "
                f"({instance.valid_depth_fraction:.0%})"
            )


def _locate(instance: Instance, depth: np.ndarray, camera: Intrinsics) -> None:
    height, width = depth.shape
    mask = cv2.resize(
        instance.mask.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST
    )
    known = np.isfinite(depth) & (depth > 0)
    area, valid = np.count_nonzero(mask), known & (mask > 0)
    instance.valid_depth_fraction = float(valid.sum() / max(area, 1))
    if valid.sum() < MIN_POINTS or instance.valid_depth_fraction < MIN_VALID_FRACTION:
        return
    # Masks and depth are both least reliable at the outline. Thin things have nothing else.
    core = valid & (cv2.erode(mask, np.ones((3, 3), np.uint8)) > 0)
    rows, columns = np.nonzero(core if core.sum() >= max(valid.sum() / 2, MIN_POINTS) else valid)
    stride = -(-len(rows) // MAX_POINTS)
    rows, columns = rows[::stride], columns[::stride]
    across = ((columns + 0.5) / width - camera.cx) / camera.fx
    down = ((rows + 0.5) / height - camera.cy) / camera.fy
    points = np.stack([across, down, np.ones_like(down)], 1) * depth[rows, columns, None]
    instance.box3d = _fit_box(
        points[_on_object(points[:, 2], np.hypot(np.ptp(across), np.ptp(down)))]
    )


def _on_object(depths: np.ndarray, angular_size: float) -> np.ndarray:
    """Drop what shows through and around the object: it is no deeper than it is wide."""
    middle = np.sort(depths)[len(depths) // 2]
    distance = np.abs(depths - middle)
    return distance <= max(min(4.5 * np.median(distance), middle * angular_size), 0.02)


def _fit_box(points: np.ndarray) -> Box3D:
    mean = points.mean(0)
    axes = np.linalg.eigh((points - mean).T @ (points - mean))[1]
    low, high = np.percentile((points - mean) @ axes, [1, 99], axis=0)
    centre, order = mean + axes @ ((low + high) / 2), np.argsort(low - high)
    axes = axes[:, order]
    # Eigenvectors have no sign. Fix one, so that a still object keeps its orientation.
    axes[:, 0] *= np.sign(axes[np.abs(axes[:, 0]).argmax(), 0])
    axes[:, 2] *= 1 if axes[:, 2] @ centre >= 0 else -1
    axes[:, 1] = np.cross(axes[:, 2], axes[:, 0])
    turn = cv2.Rodrigues(axes)[0].ravel()
    angle = np.linalg.norm(turn)
    quaternion = np.append(turn * np.sinc(angle / 2 / np.pi) / 2, np.cos(angle / 2))
    return Box3D(
        centre, quaternion, np.maximum(high - low, _MIN_SIZE)[order], points.astype(np.float32)
    )
