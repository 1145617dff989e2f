"""Carrying a mask to the next frame in a few milliseconds, while SAM 2 works on an earlier one.

The mask shifts and bends as its own pixels do. Where that does not explain the new frame, as at a
swinging limb or the edge of an occluder, the object's colours decide instead.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sesame_ros.tracking.colours import Colours, bins_of
from sesame_ros.tracking.frames import Frame
from sesame_ros.tracking.matching import Pixels, bending, best_shift, shifts
from sesame_ros.tracking.windows import Window

MIN_PIXELS = 12
_LONGEST_GAP = 1.5  # seconds between two frames
_ZOOM_OUT = 1.6
# The window around the object has this many pixels a side: to shift it, to bend it, to draw it.
_SHIFT_SIDE, _BEND_SIDE, _SIDE = 32, 64, 128
_SHIFT_REACH, _BEND_REACH = 14, 4  # in those pixels
_PULL = 0.012  # the cost of each pixel between a shift and the nearest guess
_SURPRISE = 12.0  # of 255: the colour error at which a motion no longer explains a pixel
_COLOUR_WEIGHT, _SCENERY_WEIGHT = 2.2, 6.0
_REACH = 0.005  # of the blurred mask: no pixel beyond this can join it
_MIN_LIKENESS = 0.4
_MIN_AREA = 0.35  # of SAM 2's mask: a smaller remnant is as often a patch of the background
_GRID = np.dstack(np.meshgrid(*[np.arange(_SIDE, dtype=np.float32)] * 2))


def _around(mask: np.ndarray) -> Window:
    box = Window.of(mask)
    return box.sized(np.full(2, max(_ZOOM_OUT * box.size.max(), _SIDE)))


@dataclass(frozen=True)
class Outline:
    """The object in one frame: as SAM 2 drew it, or carried on from there."""

    frame: Frame
    mask: np.ndarray  # (height, width) bool
    colours: Colours  # these three are as SAM 2 last saw it
    area: int
    score: float
    velocity: tuple[float, float] = (0.0, 0.0)  # pixels a second
    doubt: float = 0.0  # grows by up to 1 a frame, as the flow fails

    @classmethod
    def drawn(cls, frame: Frame, mask: np.ndarray, score: float) -> Outline:
        window = _around(mask)
        colours = Colours(window.cut(frame.image, _SIDE), window.cut(mask, _SIDE))
        return cls(frame, mask, colours, int(np.count_nonzero(mask)), score)

    def likeness(self, other: Outline) -> float:
        """Of the two objects' colours, from 0 to 1."""
        window = _around(other.mask)
        bins = bins_of(window.cut(other.frame.image, _SIDE))
        return self.colours.likeness(bins, window.cut(other.mask, _SIDE))


def carry(outline: Outline, frame: Frame) -> Outline | None:
    """The outline in a later frame. None if little is left of it, or it has other colours."""
    seconds = frame.time - outline.frame.time
    if seconds > _LONGEST_GAP or frame.image.shape != outline.frame.image.shape:
        return None
    start = _around(outline.mask)
    before, cover = start.cut(outline.frame.image, _SIDE), start.cut(outline.mask, _SIDE)
    camera = frame.motion_since(outline.frame)[:2] @ (*start.centre, 1) - start.centre
    guesses = start.centre + np.array([camera, np.multiply(outline.velocity, seconds)])
    own = Pixels.sample(_shrunk(before, _SHIFT_SIDE), _shrunk(cover, _SHIFT_SIDE), 160)
    end = _shifted(start, own, frame, guesses)
    after, bend = _bent(before, cover, end, frame)
    sources = _GRID - _sampled(bend, _GRID - bend)
    moved = _sampled(cover, sources)
    surprise, bins = _surprise(_sampled(before, sources), after), bins_of(after)
    # A pixel that was beside the object, and has moved as the camera did, is scenery.
    behind = end.at(end.centre - camera)
    is_scenery = 1 - _surprise(behind.cut(outline.frame.image, _SIDE), after)
    is_scenery *= behind.cut(outline.mask, _SIDE) < 128
    share, loose = moved / np.float32(255), 0.7 * surprise
    nearness = _blur(share, 7)
    prior = (loose * nearness + (1 - loose) * _blur(share, 0.8)).clip(0.002, 0.998)
    odds = _blur(outline.colours.odds(bins, moved), 1)
    looks = _COLOUR_WEIGHT * odds - _SCENERY_WEIGHT * is_scenery
    logits = np.log(prior / (1 - prior)) + surprise * looks
    logits[nearness < _REACH] = -8  # colours alone would also claim a twin that stands near
    mask, inside = end.paste(logits, frame.size), logits > 0
    if np.count_nonzero(mask) < max(_MIN_AREA * outline.area, MIN_PIXELS) or not inside.any():
        return None
    if outline.colours.likeness(bins, inside) < _MIN_LIKENESS:
        return None
    travel = end.centre - start.centre + np.array(cv2.mean(bend, cover)[:2]) * start.width / _SIDE
    doubt = outline.doubt + float(surprise[inside].mean())
    return replace(outline, frame=frame, mask=mask, velocity=tuple(travel / seconds), doubt=doubt)


def _shifted(start: Window, own: Pixels, frame: Frame, guesses: np.ndarray) -> Window:
    """The window that holds these pixels now. Of equal matches, the nearest to a guess wins."""
    step, middle = start.width / _SHIFT_SIDE, guesses.mean(0)
    picture = _padded(start.at(middle), frame.image, _SHIFT_SIDE, _SHIFT_REACH)
    costs = own.costs(picture, _SHIFT_REACH).mean(0)
    misses = shifts(_SHIFT_REACH)[:, None] - (guesses - middle) / step
    costs += _PULL * np.linalg.norm(misses, axis=2).min(1)
    return start.at(middle + step * best_shift(costs, _SHIFT_REACH, 0.05))


def _bent(
    before: np.ndarray, cover: np.ndarray, end: Window, frame: Frame
) -> tuple[np.ndarray, np.ndarray]:
    """The picture in `end`, and the x, y by which each pixel of `before` has moved within it."""
    scale = _SIDE // _BEND_SIDE
    rim = scale * _BEND_REACH
    wide = _padded(end, frame.image, _SIDE, rim)
    own = Pixels.sample(_shrunk(before, _BEND_SIDE), _shrunk(cover, _BEND_SIDE), 500)
    bend = bending(own, _shrunk(wide, len(wide) // scale), _BEND_REACH)
    return wide[rim:-rim, rim:-rim], scale * cv2.resize(bend, (_SIDE, _SIDE))


def _surprise(expected: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each pixel, from 0 to 1."""
    error = cv2.cvtColor(cv2.absdiff(expected, seen), cv2.COLOR_RGB2GRAY).astype(np.float32)
    return 1 - np.exp(-((_blur(error, 2) / _SURPRISE) ** 2))


def _padded(window: Window, image: np.ndarray, side: int, rim: int) -> np.ndarray:
    return window.sized(window.size * (1 + 2 * rim / side)).cut(image, side + 2 * rim)


def _shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    while len(pixels) > side:  # by halves, for which OpenCV has a fast path
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels


def _sampled(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(values, places, None, cv2.INTER_LINEAR)


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)
