"""A camera's lens: places in the image to rays, and points back to places."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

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


def project(camera: Intrinsics, points: np.ndarray) -> np.ndarray:
    """(n, 3) points to (n, 2) x, y in the image, from 0 to 1. NaN for those behind the camera."""
    rays = points[:, :2] / np.where(points[:, 2:] > 1e-6, points[:, 2:], np.nan)
    if camera.distortion:
        lens, unit, still = np.array(camera.distortion), np.eye(3), np.zeros(3)
        if camera.fisheye:
            bent = cv2.fisheye.distortPoints(rays[:, None], unit, lens)
        else:
            ahead = np.column_stack([rays, np.ones(len(rays))])
            bent = cv2.projectPoints(ahead, still, still, unit, lens)[0]
            # Far outside the view, the polynomial folds back into it.
            bent[(bent[:, 0] * rays).sum(1) < 0.4 * (rays * rays).sum(1)] = np.nan
        rays = bent.reshape(-1, 2)
    return rays * (camera.fx, camera.fy) + (camera.cx, camera.cy)
