"""Where a set of pixels has gone in the next frame.

Only the given pixels are compared. Optical flow compares whole patches, so at an outline it mixes
the object's motion with the background's, and leaves a small or thin object behind.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_HIDDEN = 90  # summed over the channels: a pixel that differs by more is hidden, and costs no more
_NODES = 12  # a side of the grid on which the motion may vary
_SPREAD = 0.05  # of the picture's side: how far a pixel's say reaches
_WHOLE = 0.3  # pixels' worth of say that the whole has at every node
_STIFFNESS = 0.002  # the cost of a shift, by its squared length


@dataclass(frozen=True)
class Pixels:
    rows: np.ndarray
    columns: np.ndarray
    colours: np.ndarray  # (count, 3) uint8

    @classmethod
    def sample(cls, picture: np.ndarray, cover: np.ndarray, most: int) -> Pixels:
        """Spread evenly over `cover`, a mask from 0 to 255."""
        rows, columns = np.nonzero(cover >= 0.7 * cover.max())
        chosen = np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)
        rows, columns = rows[chosen], columns[chosen]
        return cls(rows, columns, picture[rows, columns])

    def costs(self, picture: np.ndarray, reach: int) -> np.ndarray:
        """(count, shifts), from 0 to 1, for each of `shifts(reach)`.

        `picture` is `reach` larger on every side than the one that the pixels are from.
        """
        side, total = 2 * reach + 1, np.zeros((len(self.rows), (2 * reach + 1) ** 2), np.uint8)
        for plane, colour in zip(cv2.split(picture), self.colours.T, strict=True):
            patches = sliding_window_view(plane, (side, side))[self.rows, self.columns]
            own = np.repeat(colour[:, None], side**2, 1)
            total = cv2.add(total, cv2.absdiff(patches.reshape(own.shape), own))
        return np.minimum(total, _HIDDEN) * np.float32(1 / _HIDDEN)


@cache
def shifts(reach: int) -> np.ndarray:
    """(shifts, 2): every x, y within reach."""
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    return np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)


def best_shift(costs: np.ndarray, reach: int, softness: float) -> np.ndarray:
    """For each row of costs. Good neighbours of the best pull it a fraction of a pixel."""
    options = shifts(reach)
    best = options[costs.argmin(-1)][..., None, :]
    is_near = (abs(options[:, 0] - best[..., 0]) <= 1) & (abs(options[:, 1] - best[..., 1]) <= 1)
    weights = np.exp((costs.min(-1, keepdims=True) - costs) / softness) * is_near
    return weights @ options / weights.sum(-1, keepdims=True)


def bending(pixels: Pixels, picture: np.ndarray, reach: int) -> np.ndarray:
    """(side, side, 2): a smooth x, y shift for each pixel. `picture` is as for `Pixels.costs`."""
    side = len(picture) - 2 * reach
    nodes = (np.arange(_NODES) + 0.5) * side / _NODES - 0.5
    down, across = (
        np.exp(-0.5 * ((nodes[:, None] - each) / (_SPREAD * side)) ** 2).astype(np.float32) + 1e-6
        for each in (pixels.rows, pixels.columns)
    )
    weights = (down[:, None] * across).reshape(_NODES**2, -1)
    costs = pixels.costs(picture, reach)
    # A node with few pixels near it goes along with the whole.
    local = (weights @ costs + _WHOLE * costs.mean(0)) / (weights.sum(1, keepdims=True) + _WHOLE)
    local += _STIFFNESS * (shifts(reach) ** 2).sum(1)
    field = best_shift(local, reach, 0.03).reshape(_NODES, _NODES, 2)
    return cv2.resize(field, (side, side))
