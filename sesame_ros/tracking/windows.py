"""Parts of a frame. Each stage zooms in on the object, so a small one gets as many pixels."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Window:
    """In pixels from the frame's top left corner. It may reach beyond the frame."""

    x: float  # of its centre
    y: float
    width: float
    height: float

    @classmethod
    def of(cls, mask: np.ndarray) -> Window:
        """The bounding box of a boolean mask."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left + width / 2, top + height / 2, width, height)

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @property
    def size(self) -> np.ndarray:
        return np.array([self.width, self.height])

    @property
    def span(self) -> float:
        """The side of a square as large."""
        return float(self.width * self.height) ** 0.5

    def at(self, centre: np.ndarray) -> Window:
        return Window(centre[0], centre[1], self.width, self.height)

    def sized(self, size: np.ndarray) -> Window:
        return Window(self.x, self.y, size[0], size[1])

    def inside(self, frame_size: np.ndarray) -> Window:
        """Moved, and shrunk if need be, to lie within the frame."""
        size = np.minimum(self.size, frame_size)
        return self.sized(size).at(np.clip(self.centre, size / 2, frame_size - size / 2))

    def holds(self, other: Window, margin: float = 0.0) -> bool:
        room = (self.size - other.size) / 2 - np.abs(self.centre - other.centre)
        return bool((room >= margin).all())

    def is_in_view(self, frame_size: np.ndarray, margin: float = 0.0) -> bool:
        return self.at(frame_size / 2).sized(frame_size).holds(self, margin)

    def distance(self, other: Window) -> float:
        return float(np.linalg.norm(self.centre - other.centre))

    def _to_frame(self, side: int) -> np.ndarray:
        step = self.size / side
        return np.column_stack([np.diag(step), self.centre - self.size / 2 + step / 2 - 0.5])

    def cut(self, pixels: np.ndarray, side: int) -> np.ndarray:
        """(side, side) of an image, whose edge is repeated, or of a mask, as 0 to 255."""
        is_mask = pixels.dtype == bool
        fine = side * min(round(max(self.width, self.height) / side + 0.2) or 1, 2)  # against alias
        part = cv2.warpAffine(
            pixels.view(np.uint8) * np.uint8(255) if is_mask else pixels,
            self._to_frame(fine),
            (fine, fine),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_CONSTANT if is_mask else cv2.BORDER_REPLICATE,
        )
        return (
            part if fine == side else cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA)
        )

    def paste(self, logits: np.ndarray, frame_size: np.ndarray) -> np.ndarray:
        """Square logits of this window, as a boolean mask of the frame."""
        levels = (128 + 8 * logits).clip(0, 255).astype(np.uint8)
        mask, placing = np.zeros(frame_size[::-1], bool), self._to_frame(len(logits))
        left, top = np.floor(self.centre - self.size / 2).clip(0, frame_size).astype(int)
        right, bottom = np.ceil(self.centre + self.size / 2).clip(0, frame_size).astype(int)
        if left < right and top < bottom:
            placing[:, 2] -= left, top
            part = cv2.warpAffine(levels, placing, (right - left, bottom - top))
            mask[top:bottom, left:right] = part >= 128
        return mask
