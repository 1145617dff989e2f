"""An object's colours, and those around it."""

from __future__ import annotations

import cv2
import numpy as np

_LEVELS = 16
_BLEND = np.eye(_LEVELS) * 0.8 + (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1)) * 0.1
_FAR_WEIGHT = 0.15
_RAREST = 2e-5


def bins_of(picture: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(picture // (256 // _LEVELS), 2, 0).astype(np.int32)
    return (red * _LEVELS + green) * _LEVELS + blue


def _histogram(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counts: np.ndarray = np.bincount(bins.ravel(), weights.ravel(), _LEVELS**3).reshape(
        (_LEVELS,) * 3
    )
    for _ in range(3):
        counts = np.moveaxis(counts @ _BLEND, 2, 0)
    return counts.ravel() / max(counts.sum(), 1e-9)


class Colours:
    def __init__(self, picture: np.ndarray, mask: np.ndarray) -> None:
        """`picture` is RGB around the object, and `mask` as large, from 0 to 255."""
        bins, near = bins_of(picture), cv2.blur(mask, (len(mask) // 3,) * 2) > 0
        self._own = _histogram(bins, mask)
        around = _histogram(bins, (255 - mask) * (near + _FAR_WEIGHT))
        self._odds = np.log((self._own + _RAREST) / (around + _RAREST)).clip(-4, 4).astype("f4")

    def odds(self, bins: np.ndarray) -> np.ndarray:
        """For each pixel, the log odds that it is the object's rather than its surroundings'."""
        return self._odds[bins]

    def likeness(self, bins: np.ndarray, mask: np.ndarray) -> float:
        """Of the masked pixels' colours to the object's, from 0 to 1 (Bhattacharyya's)."""
        return float(np.sqrt(self._own * _histogram(bins, mask)).sum())
