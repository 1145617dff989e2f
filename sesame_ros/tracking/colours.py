"""An object's colours, and those around it."""

from __future__ import annotations

import cv2
import numpy as np

_LEVELS = 16
_BLEND = np.eye(_LEVELS) * 0.8 + (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1)) * 0.1
_FAR_WEIGHT = 0.15
_FRESH = 0.6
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


def _surroundings(bins: np.ndarray, mask: np.ndarray) -> np.ndarray:
    is_near, is_clear = cv2.blur(mask, (len(mask) // 3,) * 2) > 0, cv2.blur(mask, (5, 5)) == 0
    return _histogram(bins, is_clear * (is_near + _FAR_WEIGHT))


class Colours:
    def __init__(self, picture: np.ndarray, mask: np.ndarray) -> None:
        """`picture` is RGB around the object, and `mask` as large, from 0 to 255."""
        bins = bins_of(picture)
        self._own, self._around = _histogram(bins, mask), _surroundings(bins, mask)

    def odds(self, bins: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """For each pixel, the log odds that it is the object's rather than its surroundings'.

        Those change as it moves, so they are taken partly from around `mask`, its rough place.
        """
        around = _FRESH * _surroundings(bins, mask) + (1 - _FRESH) * self._around
        return np.log((self._own + _RAREST) / (around + _RAREST)).clip(-4, 4).astype("f4")[bins]

    def likeness(self, bins: np.ndarray, mask: np.ndarray) -> float:
        """Of the masked pixels' colours to the object's, from 0 to 1 (Bhattacharyya's)."""
        return float(np.sqrt(self._own * _histogram(bins, mask)).sum())
