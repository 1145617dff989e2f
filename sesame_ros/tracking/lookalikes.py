"""Where in a frame there is something that looks like an object."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.tracking.carrying import Outline
from sesame_ros.tracking.frames import Frame
from sesame_ros.tracking.windows import Window

_SPAN = 20  # pixels across the object, when it is compared
_MAX_SIDE = 320
_MOST = 8
_RIM, _CORE = 0.15, 0.9  # how much of a pixel the object covers
_COLOUR_TOLERANCE = 70.0  # of 255


@dataclass(frozen=True)
class Lookalike:
    box: Window
    score: float  # 1 for a copy


def _shrunk(pixels: np.ndarray, scale: float) -> np.ndarray:
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.GaussianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), (0, 0), 0.7)


def lookalikes(
    thing: Outline, frame: Frame, zooms: tuple[float, ...] = (1.0,), least: float = 0.4
) -> list[Lookalike]:
    """Best first, and none on top of another. `zooms` are the sizes to try, as multiples."""
    found = [each for zoom in zooms for each in _at_zoom(thing, frame, zoom, least)]
    kept: list[Lookalike] = []
    for each in sorted(found, key=lambda each: -each.score):
        if not any(is_same_place(each.box, other.box) for other in kept):
            kept.append(each)
    return kept[:_MOST]


def is_same_place(one: Window, other: Window) -> bool:
    return bool((np.abs(one.centre - other.centre) < 0.4 * (one.size + other.size)).all())


def _at_zoom(thing: Outline, frame: Frame, zoom: float, least: float) -> list[Lookalike]:
    box = Window.of(thing.mask)
    scale = min(_SPAN / (box.span * zoom), _MAX_SIDE / frame.size.max())
    cover = _shrunk(thing.mask.astype(np.float32), scale * zoom)
    left, top, width, height = cv2.boundingRect((cover > _RIM).view(np.uint8))
    scene = _shrunk(frame.image, scale).astype(np.float32)
    if not (2 < width <= scene.shape[1] and 2 < height <= scene.shape[0]):
        return []
    part = slice(top, top + height), slice(left, left + width)
    patch = _shrunk(thing.frame.image, scale * zoom)[part].astype(np.float32)
    # A plain object is known by its outline, and one before a new background by its pattern.
    masks = [mask for level in (_RIM, _CORE) if (mask := cover[part] > level).any()]
    scores = np.max([_scores(scene, patch, mask.astype(np.float32)) for mask in masks], 0)
    found: list[Lookalike] = []
    while len(found) < _MOST and (best := float(scores.max())) >= least:
        row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
        centre = np.array([column + width / 2, row + height / 2]) / scale
        found.append(Lookalike(box.sized(box.size * zoom).at(centre), best))
        down, across = height // 2, width // 2
        scores[
            max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1
        ] = 0
    return found


def _scores(scene: np.ndarray, patch: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Correlation under the mask, lowered where the contrast or the mean colour differs."""

    def sums(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(values, weights, cv2.TM_CCORR)

    weights = mask / mask.sum()
    colour = np.einsum("yxc,yx->c", patch, weights)
    pattern, scene = patch - colour, scene - colour
    offset = sum(sums(channel, weights) ** 2 for channel in cv2.split(scene))
    variance = sums(np.einsum("yxc,yxc->yx", scene, scene), weights) - offset
    own, noise = np.einsum("yxc,yx->", pattern**2, weights), 20.0
    shared = sums(scene, pattern * weights[..., None])
    similarity = 2 * shared / (variance.clip(0) + own + noise)
    return similarity * np.exp(-offset / _COLOUR_TOLERANCE**2)
