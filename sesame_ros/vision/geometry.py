"""A mask and aligned depth, to a box in the camera's optical frame."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.answer import Answer, Box3D, Instance

MIN_POINTS = 10
MIN_VALID_FRACTION = 0.05  # below this, the readings are more likely of what is behind it
MAX_POINTS = 20_000
MIN_DEPTH, MAX_DEPTH = 0.03, 60.0  # metres; beyond them lie wrong units and "no reading" codes
_MIN_SIZE = 0.005
_RAY_ERROR = 2e-3  # of the focal length


@dataclass(frozen=True)
class Intrinsics:
    """In units of the image's width and height, so that they hold at any resolution."""

    fx: float
    fy: float
    cx: float  # from the left edge of the first pixel
    cy: float
    distortion: tuple[float, ...] = ()  # OpenCV's coefficients; none for a rectified image
    fisheye: bool = False

    @classmethod
    def of(cls, fx: float, fy: float, cx: float, cy: float, width: int, height: int) -> Intrinsics:
        return cls(fx / width, fy / height, (cx + 0.5) / width, (cy + 0.5) / height)

    def rays(self, places: np.ndarray) -> np.ndarray:
        """(n, 2) x, y in the image, from 0 to 1, to x/z, y/z. NaN where the lens model fails."""
        seen = (places - (self.cx, self.cy)) / (self.fx, self.fy)
        if not self.distortion:
            return seen
        lens, unit, still = np.array(self.distortion), np.eye(3), np.zeros(3)
        if self.fisheye:
            rays = cv2.fisheye.undistortPoints(seen[:, None], unit, lens)
            back = cv2.fisheye.distortPoints(rays, unit, lens)
        else:  # OpenCV 4 takes criteria under another name, and its five steps are too few
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            steps = (cv2.TERM_CRITERIA_COUNT, 40, 0)
            rays = undistort(seen[:, None], unit, lens, R=unit, P=unit, criteria=steps)
            back = cv2.projectPoints(
                cv2.convertPointsToHomogeneous(rays), still, still, unit, lens
            )[0]
        error = np.abs(back.reshape(-1, 2) - seen).max(1, keepdims=True)
        return np.where(error < _RAY_ERROR, rays.reshape(-1, 2), np.nan)


def locate(answer: Answer, depth: np.ndarray, camera: Intrinsics) -> None:
    """Set `box3d` of each instance and alternative, or add a warning that says why not.

    `depth` is (height, width) metres along the optical axis; 0, NaN and inf are unknown.
    """
    for instance in (*answer.instances, *answer.alternatives):
        if fault := _locate(instance, depth, camera):
            answer.warnings.append(f"no 3D for {instance.label!r}: {fault}")


def _locate(instance: Instance, depth: np.ndarray, camera: Intrinsics) -> str:
    height, width = depth.shape
    mask = cv2.resize(
        instance.mask.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST
    )
    read = np.isfinite(depth) & (depth > 0) & (mask > 0)
    area, valid = np.count_nonzero(mask), read & (depth >= MIN_DEPTH) & (depth <= MAX_DEPTH)
    instance.valid_depth_fraction = float(valid.sum() / max(area, 1))
    if valid.sum() < MIN_POINTS or instance.valid_depth_fraction < MIN_VALID_FRACTION:
        if read.sum() > 2 * valid.sum():
            return (
                f"its depth reads {np.median(depth[read]):g} m, outside {MIN_DEPTH:g} to "
                f"{MAX_DEPTH:g} m: 16UC1 must be millimetres, and 32FC1 metres"
            )
        return f"too few of its pixels have depth ({instance.valid_depth_fraction:.0%})"
    # Masks and depth are both least reliable at the outline. Thin things have nothing else.
    core = valid & (cv2.erode(mask, np.ones((3, 3), np.uint8)) > 0)
    rows, columns = np.nonzero(core if core.sum() >= max(valid.sum() / 2, MIN_POINTS) else valid)
    stride = -(-len(rows) // MAX_POINTS)
    rows, columns = rows[::stride], columns[::stride]
    rays = camera.rays((np.stack([columns, rows], 1) + 0.5) / (width, height))
    if np.isnan(rays).any():
        return "the lens distortion in camera_info does not hold at that place in the image"
    points = np.column_stack([rays, np.ones(len(rays))]) * depth[rows, columns, None]
    instance.box3d = _fit_box(points[_on_object(points[:, 2], np.hypot(*np.ptp(rays, axis=0)))])
    return ""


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
