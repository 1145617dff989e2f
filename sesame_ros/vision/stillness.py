"""Whether two frames show one scene, and differ only by sensor noise, compression and flicker."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

# Noise averages out over a window, and a change does not. Each window's width and height in cells
# of 2 x 2 pixels, with the most that its mean may differ in any channel, in grey levels. That is
# just over what noise of sigma 5 reaches in JPEG of quality 75. Long ones catch an edge that moved.
_WINDOWS = {(16, 16): 4.0, (4, 4): 12.0, (8, 1): 15.0, (1, 8): 15.0, (2, 2): 20.0, (1, 1): 30.0}
_DEVIATIONS, _LEAST_LIMIT = 12.0, 3.0  # a quieter camera is held to less: so many of its own
_MOST_GAIN, _MOST_OFFSET = 0.05, 5.0  # of the exposure's flicker
_CLIPPED = 248.0
_MOST_SHIFT = 0.1  # cells
_LEAST_SIDE = 32  # pixels; in a smaller frame, noise cannot be told from a change


@dataclass(frozen=True, eq=False)
class Look:
    """What is kept of a frame, to compare later ones with."""

    shape: tuple[int, ...]
    cells: np.ndarray  # (height / 2, width / 2, 3) uint8

    @classmethod
    def of(cls, image: np.ndarray) -> Look:
        """`image` is (height, width, 3) uint8."""
        size = [(side + 1) // 2 for side in image.shape[1::-1]]
        return cls(image.shape, cv2.resize(image, size, interpolation=cv2.INTER_AREA))

    def is_same(self, other: Look) -> bool:
        if self.shape != other.shape or min(self.shape[:2]) < _LEAST_SIDE:
            return False
        change = _change(self.cells, other.cells)
        return all(_is_noise(change, *each) for each in _WINDOWS.items()) and not _is_shift(
            self.cells, change
        )


def _change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Less what a slightly other exposure explains, which is the same in all three channels."""
    old, new = (cv2.resize(it, (16, 16), interpolation=cv2.INTER_AREA) for it in (before, after))
    level, rise = old.ravel().astype(float), new.ravel().astype(float) - old.ravel()
    gain = np.clip(np.cov(level, rise)[0, 1] / (level.var() + 1), -_MOST_GAIN, _MOST_GAIN)
    offset = np.clip(np.median(rise - gain * level), -_MOST_OFFSET, _MOST_OFFSET)
    change = cv2.addWeighted(after, 1, before, -1 - gain, -offset, dtype=cv2.CV_32F)
    change[np.minimum(before, after) >= _CLIPPED] = 0  # a highlight does not follow the exposure
    return change


def _is_noise(change: np.ndarray, window: tuple[int, int], limit: float) -> bool:
    means = cv2.blur(change, window, borderType=cv2.BORDER_REFLECT)
    deviation = cv2.norm(means) / np.sqrt(means.size)
    return cv2.norm(means, cv2.NORM_INF) <= min(limit, _LEAST_LIMIT + _DEVIATIONS * deviation)


def _is_shift(before: np.ndarray, change: np.ndarray) -> bool:
    """A faint texture can move and stay under every limit, but its change follows its slopes."""
    grey, difference = before[..., 1], np.ascontiguousarray(change[..., 1])
    for axis in ((1, 0), (0, 1)):
        slope = cv2.Sobel(grey, cv2.CV_32F, *axis, scale=1 / 8)
        energy, noise = np.vdot(slope, slope), cv2.norm(difference) / np.sqrt(difference.size)
        if abs(np.vdot(slope, difference)) > _MOST_SHIFT * energy + 6 * noise * np.sqrt(energy):
            return True
    return False
