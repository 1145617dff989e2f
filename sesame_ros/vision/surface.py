"""Which of a mask's depth readings are of the object, and where the rest of its outline lies."""

from __future__ import annotations

import cv2
import numpy as np

from sesame_ros.vision.depth import Depth, grown, some_of
from sesame_ros.vision.support import depth_noise

MIN_POINTS = 10
_STEEPEST = 8.0  # depth gained a unit sideways; steeper readings hang between two surfaces
_RIM = 0.006  # of the image's width: how far depth and colour disagree at an edge


def surface_pixels(depth: Depth, mask: np.ndarray) -> np.ndarray:
    """The mask, less its outline, flying pixels, and what shows through or stands before it."""
    kept = valid = depth.valid & mask
    metres = np.where(depth.valid, depth.metres, 0).astype(np.float32)
    middle, square = float(np.median(metres[valid])), np.ones((3, 3), np.uint8)
    step = cv2.dilate(metres, square) - cv2.erode(np.where(metres > 0, metres, 1e3), square)
    pixel = middle / (depth.camera.fx * mask.shape[1])
    for trusted in (grown(mask, -1), step < 2 * _STEEPEST * pixel + 2 * depth_noise(middle)):
        # Thin things have nothing but outline.
        if np.count_nonzero(kept & trusted) >= max(valid.sum() / 2, MIN_POINTS):
            kept = kept & trusted
    spans = np.ptp(np.nonzero(mask), axis=1)
    low, high = _depth_range(metres[kept], float(np.hypot(*spans)) * pixel)
    return kept & (metres >= low) & (metres <= high)


def _depth_range(depths: np.ndarray, width: float) -> tuple[float, float]:
    """An object is about no deeper than it is wide, and has no wide gap in depth."""
    depths = np.sort(depths)
    middle = depths[len(depths) // 2]
    reach = max(width, 0.02)
    depths = depths[np.abs(depths - middle) <= reach]
    # Strays could bridge a gap, so it is measured across a hundredth of the readings.
    lag = max(len(depths) // 100, 1)
    is_gap = depths[lag:] - depths[:-lag] > max(0.15 * width, 3 * depth_noise(middle))
    gaps, centre = np.flatnonzero(is_gap), np.searchsorted(depths, middle)
    # What lies beyond a gap stays if there is much of it, as of a mug's far wall.
    before = gaps[gaps < min(centre - lag, 0.08 * len(depths))]
    after = gaps[gaps > max(centre, 0.92 * len(depths))]
    return depths[before[-1] + 1 if len(before) else 0], depths[
        after[0] + lag - 1 if len(after) else -1
    ]


def outline_points(depth: Depth, mask: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """(n, 3): the mask's rim and its unread parts, each at the depth of the nearest surface."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (~surface).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    is_rim = distance <= max(_RIM * mask.shape[1], 1.5)
    rows, columns = some_of(mask & ~surface & (is_rim | ~depth.valid), 3000)
    if not len(rows):
        return np.empty((0, 3))
    points = depth.rays(rows, columns) * depth.metres[surface][nearest[rows, columns] - 1, None]
    return points[np.isfinite(points).all(1)]
