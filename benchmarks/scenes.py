"""Made-up footage with exact masks: cut-outs that move over a photo. The tests use this too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.vision.samples import PHOTOS

Place = tuple[float, float]  # x, y on the backdrop, in pixels


@dataclass(frozen=True)
class Cutout:
    pixels: np.ndarray  # (height, width, 3) uint8 RGB
    mask: np.ndarray


def ball(side: int = 56) -> Cutout:
    """Red and blue, with a white band."""
    rows, columns = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    paint = np.where((rows + columns / 2 > 0)[..., None], (30, 70, 210), (215, 30, 40))
    paint[np.abs(rows + columns / 2) < 0.15] = 240
    shade = 1 - 0.3 * ((rows + 0.3) ** 2 + (columns + 0.3) ** 2)
    return Cutout((paint * shade[..., None]).astype(np.uint8), np.hypot(rows, columns) < 1)


def board(width: int, height: int) -> Cutout:
    grain = np.random.default_rng(0).normal(0, 9, (height // 12 + 1, width // 3 + 1, 1))
    pixels = cv2.resize((grain + np.array([70, 140, 70])).astype(np.uint8), (width, height))
    return Cutout(pixels, np.ones((height, width), bool))


def backdrop(width: int, height: int) -> np.ndarray:
    """The sample photos side by side, with little colour."""
    photos = np.hstack([cv2.resize(photo.read(), (height, height)) for photo in PHOTOS])
    return cv2.resize(
        photos // 4 + photos.mean(2, keepdims=True).astype("u1") // 2, (width, height)
    )


def render(
    world: np.ndarray,
    things: Sequence[tuple[Cutout, Place]],
    size: tuple[int, int],
    pan: float = 0.0,
    seed: int = 0,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """A frame of `size` (width, height), `pan` pixels from the left, and each thing's mask there.

    Later things hide earlier ones.
    """

    def shifted(pixels: np.ndarray, x: float, y: float) -> np.ndarray:
        return cv2.warpAffine(pixels, np.array([[1, 0, x - pan], [0, 1, y]], float), size)

    image, masks = shifted(world, 0, 0), list[np.ndarray]()
    for thing, (x, y) in things:
        corner = x - thing.mask.shape[1] // 2, y - thing.mask.shape[0] // 2
        mask = shifted(thing.mask * np.uint8(255), *corner) > 127
        image[mask] = shifted(thing.pixels, *corner)[mask]
        masks = [*(each & ~mask for each in masks), mask]
    noise = np.random.default_rng(seed).integers(0, 5, image.shape, np.uint8)
    return cv2.add(image, noise), masks
