"""A depth image with its lens: pixels to points, and points back to what was read there."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.vision.lens import Intrinsics, project

MIN_DEPTH, MAX_DEPTH = 0.03, 60.0  # metres; beyond them lie wrong units and "no reading" codes


@dataclass
class Depth:
    """Points are in the camera's optical frame (x right, y down, z forward), in metres."""

    metres: np.ndarray  # (height, width) along the optical axis; 0, NaN and inf are unknown
    camera: Intrinsics
    up: np.ndarray | None = None  # (3,) unit vector against gravity, if that is known

    @property
    def valid(self) -> np.ndarray:
        return (self.metres >= MIN_DEPTH) & (self.metres <= MAX_DEPTH)

    def rays(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(n, 3) with z = 1, through those pixels. NaN where the lens model fails."""
        places = (np.stack([columns, rows], 1) + 0.5) / self.metres.shape[::-1]
        return np.column_stack([self.camera.rays(places), np.ones(len(places))])

    def points(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.rays(rows, columns) * self.metres[rows, columns, None]

    def under(self, points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """(n,): the value of (height, width) `pixels` where each point appears; 0 out of view."""
        return sample(pixels, project(self.camera, points))


def sample(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(n,) values at (n, 2) x, y from 0 to 1; 0 outside the image."""
    inside = np.asarray(((places >= 0) & (places < 1)).all(1))
    columns, rows = (np.where(inside[:, None], places, 0) * pixels.shape[::-1]).astype(int).T
    return np.where(inside, pixels[rows, columns], 0)


def some_of(pixels: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of at most `most` of the true pixels, evenly spread."""
    rows, columns = np.nonzero(pixels)
    chosen = np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)
    return rows[chosen], columns[chosen]


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """A bool mask dilated by so many pixels, or eroded if that is negative."""
    change = cv2.dilate if pixels > 0 else cv2.erode
    return change(mask.astype(np.uint8), np.ones((2 * abs(pixels) + 1,) * 2, np.uint8)) > 0
