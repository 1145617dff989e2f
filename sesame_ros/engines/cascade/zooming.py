"""A drawer that draws a small thing from a crop round it, where it has three times the pixels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sesame_ros.engines.parts import Box, Drawer
from sesame_ros.models.sam2.cleaning import pixels_of

# As shares of the frame's sides. Crops lie on a grid, so that neighbours share one, and any small
# box fits in the nearest.
SMALL, CROP, STEP = 0.15, 0.34, 0.165
_CROPS_KEPT = 6


@dataclass
class Frame:
    shape: tuple[int, ...]
    encoded: Callable[[tuple[float, ...]], Any]  # of the pixels in a fractional box


class ZoomingDrawer:
    """Nothing is encoded until a mask is drawn, so a small thing costs no more than a large one."""

    def __init__(self, drawer: Drawer) -> None:
        self.drawer = drawer

    def encode(self, image: np.ndarray) -> Frame:
        @lru_cache(_CROPS_KEPT)
        def encoded(window: tuple[float, ...]) -> Any:
            return self.drawer.encode(image[pixels_of(np.array(window), image.shape)])

        return Frame(image.shape[:2], encoded)

    def draw(self, encoded: Frame, box: Box) -> np.ndarray:
        window = window_round(np.array(box))
        rows, columns = pixels_of(window, encoded.shape)
        corner = np.tile([columns.start, rows.start], 2)
        size = np.tile([columns.stop, rows.stop], 2) - corner
        within = (np.array(box) * np.tile(encoded.shape[::-1], 2) - corner) / size
        mask = np.zeros(encoded.shape, bool)
        mask[rows, columns] = self.drawer.draw(encoded.encoded(tuple(window)), within.tolist())
        return mask


def window_round(box: np.ndarray) -> np.ndarray:
    """The part of the frame to draw the box from. Both are x0, y0, x1, y1 as fractions."""
    if (box[2:] - box[:2]).max() > SMALL:
        return np.array([0.0, 0.0, 1.0, 1.0])
    low = (STEP * np.round((box[:2] + box[2:] - CROP) / 2 / STEP)).clip(0, 1 - CROP)
    return np.concatenate([low, low + CROP])
