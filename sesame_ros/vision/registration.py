"""Where an object from an earlier frame is in this one, if it has stayed where it stood.

Its place comes from how the rest of the picture moved, and its looks only confirm that place. So
a twin elsewhere cannot be taken for it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

_SIDE = 640  # frames are compared at this size at most
_MIN_MATCHES = 12
_FIT = 0.015 * _SIDE  # how far a match may lie from the whole picture's motion
_PARALLAX = 0.08 * _SIDE
_NEIGHBOURS = 9
_REACH = 0.35  # of the object's size; under a half, so that the twin beside it is out of reach
_MIN_IN_VIEW = 0.7
_MAX_COLOUR_CHANGE = 45  # of 255, once the exposure is evened out
_NOISE, _STILL_SHARE = 8, 0.99  # levels of 255, and the pixels within them in a still picture


@dataclass(frozen=True)
class Match:
    mask: np.ndarray  # (height, width) bool, in the new frame
    likeness: float  # correlation of the two patches, from -1 to 1


class Picture:
    """A (height, width, 3) uint8 RGB frame, which keeps what comparing it has cost."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image

    @cached_property
    def small(self) -> np.ndarray:
        scale = min(_SIDE / max(self.image.shape[:2]), 1)
        small = cv2.resize(self.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small, (0, 0), 0.8)  # sensor noise is no change of view

    @cached_property
    def features(self) -> tuple[Any, Any]:
        """SIFT's keypoints and descriptors."""
        sift = cv2.SIFT_create(1000, contrastThreshold=0.02)
        return sift.detectAndCompute(cv2.cvtColor(self.small, cv2.COLOR_RGB2GRAY), None)


class ViewChange:
    """The motion between two frames, which may differ in size.

    With `skip_if_still`, frames that differ by little but noise are not searched for features.
    """

    def __init__(
        self, before: Picture | np.ndarray, after: Picture | np.ndarray, skip_if_still: bool = False
    ) -> None:
        old, new = (it if isinstance(it, Picture) else Picture(it) for it in (before, after))
        self._unchanged = old.image is new.image or np.array_equal(old.image, new.image)
        if self._unchanged:
            return
        self._size, self._before, self._after = new.image.shape[1::-1], old.small, new.small
        self._motion: np.ndarray | None = np.eye(3)
        self._starts = self._ends = np.empty((0, 2))
        if not (skip_if_still and _is_still(old.small, new.small)):
            self._starts, self._ends = _matched_points(old, new)
            self._motion = self._whole_motion()

    def _whole_motion(self) -> np.ndarray | None:
        if len(self._starts) >= _MIN_MATCHES:
            motion, agree = cv2.findHomography(self._starts, self._ends, cv2.RANSAC, _FIT)
            if motion is not None and agree.sum() >= max(_MIN_MATCHES, len(agree) / 3):
                return motion
        # A plain scene has too few features, but one can still see that it has not moved.
        same_size = self._before.shape == self._after.shape
        return np.eye(3) if same_size and _correlation(self._before, self._after) > 0.9 else None

    def follow(self, mask: np.ndarray) -> Match | None:
        """A boolean mask of the earlier frame, in the later one. None if it cannot be placed."""
        if self._unchanged:
            return Match(mask, 1.0)
        small = cv2.resize(mask.astype(np.float32), self._before.shape[1::-1])
        if self._motion is None or not (small > 0.5).any():
            return None
        motion, size = _shift(self._parallax(small > 0.5)) @ self._motion, self._after.shape[1::-1]
        expected = cv2.warpPerspective(self._before, motion, size, borderMode=cv2.BORDER_REPLICATE)
        region = cv2.warpPerspective(small, motion, size) > 0.5
        if not region.any() or _share_in_view(small > 0.5, motion, size) < _MIN_IN_VIEW:
            return None
        offset, likeness = self._best_fit(expected, region)
        moved = cv2.warpPerspective(small, _shift(offset) @ motion, size)
        if not (moved > 0.5).any():
            return None
        exposure = (np.median(self._after) + 8) / (np.median(expected) + 8)
        was, now = expected[region].mean(0), self._after[moved > 0.5].mean(0)
        if min(np.abs(was * gain - now).max() for gain in (1, exposure)) > _MAX_COLOUR_CHANGE:
            return None
        return Match(cv2.resize(moved, self._size) > 0.5, likeness)

    def around(self, mask: np.ndarray) -> np.ndarray | None:
        """(3, 3): the shift, turn and zoom of the scene at a mask, whatever is there now."""
        if self._unchanged:
            return np.eye(3)
        region = cv2.resize(mask.astype(np.float32), self._before.shape[1::-1]) > 0
        if self._motion is None or not region.any():
            return None
        motion = _shift(self._parallax(region)) @ self._motion
        starts = np.argwhere(region).mean(0)[::-1] + 10 * np.array([[-1, 0], [1, 0]])
        ends = np.column_stack([starts, np.ones(2)]) @ motion.T
        if (ends[:, 2] <= 0).any():  # behind the camera
            return None
        # As complex numbers, in the frames' own pixels.
        start = starts @ (1, 1j) * mask.shape[1] / self._before.shape[1]
        end = ends[:, :2] / ends[:, 2:] @ (1, 1j) * self._size[0] / self._after.shape[1]
        turn = (end[1] - end[0]) / (start[1] - start[0])
        shift = end[0] - turn * start[0]
        rows = [turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]
        return np.array([*rows, [0, 0, 1]])

    def _parallax(self, region: np.ndarray) -> np.ndarray:
        """How the object's surroundings moved beyond the whole picture: x, y in pixels."""
        if len(self._starts) < _MIN_MATCHES:
            return np.zeros(2)
        beyond = self._ends - cv2.perspectiveTransform(self._starts[None], self._motion)[0]
        columns, rows = self._starts.astype(int).T
        distance = cv2.distanceTransform((~region).astype(np.uint8), cv2.DIST_L2, 3)[rows, columns]
        # The object's own features are left out: they may have matched its twin's.
        usable = (distance > 3) & (np.linalg.norm(beyond, axis=1) < _PARALLAX)
        nearest = beyond[usable][np.argsort(distance[usable])[:_NEIGHBOURS]]
        return np.median(nearest, 0) if len(nearest) == _NEIGHBOURS else np.zeros(2)

    def _best_fit(self, expected: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, float]:
        """The nearby shift at which the object and its outline look most as they did."""
        outlined = cv2.dilate(region.astype(np.uint8), np.ones((7, 7), np.uint8))
        x, y, width, height = cv2.boundingRect(outlined)
        across, down = (min(round(_REACH * (side - 6)), 32) for side in (width, height))
        across, down = max(across, 1), max(down, 1)
        padded = np.pad(self._after, ((down, down), (across, across), (0, 0)), "edge")
        box = slice(y, y + height), slice(x, x + width)
        scores = cv2.matchTemplate(
            padded[y : y + height + 2 * down, x : x + width + 2 * across],
            expected[box],
            cv2.TM_CCOEFF_NORMED,
            mask=outlined[box],
        )
        scores = np.where(np.abs(scores) < 1.001, scores, 0)  # a flat patch divides by zero
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        return np.array([column - across, row - down]), float(scores.max())


def _is_still(before: np.ndarray, after: np.ndarray) -> bool:
    return before.shape == after.shape and bool(
        (cv2.absdiff(before, after) < _NOISE).mean() > _STILL_SHARE
    )


def _matched_points(before: Picture, after: Picture) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) x, y of the same features in each frame. One that repeats is left out."""
    (starts, old), (ends, new) = before.features, after.features
    pairs = []
    if min(len(starts), len(ends)) >= 2:
        # Squared distances by one product, which is many times quicker than OpenCV's matcher.
        apart = (old**2).sum(1)[:, None] + (new**2).sum(1) - 2 * old @ new.T
        forward, backward = _clear_matches(apart), _clear_matches(np.ascontiguousarray(apart.T))
        pairs = [(starts[i].pt, ends[j].pt) for i, j in forward.items() if backward.get(j) == i]
    points = np.array(pairs, np.float32).reshape(-1, 2, 2)
    return points[:, 0].copy(), points[:, 1].copy()


def _clear_matches(apart: np.ndarray) -> dict[int, int]:
    """Each row's nearest column, where it passes Lowe's ratio test."""
    rows, nearest = np.arange(len(apart)), apart.argmin(1)
    others = apart.copy()
    others[rows, nearest] = np.inf
    is_clear = apart[rows, nearest] < 0.75**2 * others.min(1)
    return dict(zip(rows[is_clear].tolist(), nearest[is_clear].tolist(), strict=True))


def _shift(offset: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]], float)


def _share_in_view(region: np.ndarray, motion: np.ndarray, size: tuple[int, ...]) -> float:
    points = np.argwhere(region)[None, :, ::-1].astype(np.float32)
    moved = cv2.perspectiveTransform(points, motion)[0]
    return float(((moved >= -0.5) & (moved < size)).all(1).mean())


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])
