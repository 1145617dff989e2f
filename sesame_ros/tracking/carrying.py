"""Carrying a mask to the next frame in a few milliseconds, while SAM 2 works on an earlier one.

Optical flow moves the mask. Where the flow does not explain the new frame, as at a swinging limb
or the edge of an occluder, the object's colours decide instead.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sesame_ros.tracking.colours import Colours, bins_of
from sesame_ros.tracking.frames import Frame
from sesame_ros.tracking.windows import Window

MIN_PIXELS = 12
_LONGEST_GAP = 1.5  # seconds between two frames
_SIDE = 128
_ZOOM_OUT = 1.6
_SURPRISE = 14.0  # of 255: the flow's colour error at which it is no longer trusted
_COLOUR_WEIGHT = 1.3
_MIN_LIKENESS = 0.4
_MIN_AREA = 0.2  # of SAM 2's mask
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


@dataclass(frozen=True)
class _Flow:
    start: Window  # in the earlier frame
    end: Window
    sources: np.ndarray  # (side, side, 2): for each pixel of `end`, where it was in `start`
    surprise: np.ndarray  # (side, side) from 0 to 1
    bins: np.ndarray  # the colours of `end`


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _measure(outline: Outline, frame: Frame) -> _Flow:
    start = _around(outline.mask)
    before, weights = start.cut(outline.frame.image, _SIDE), start.cut(outline.mask, _SIDE)
    # Flow reaches only a part of the window, so that first follows the object or the camera.
    guesses = (
        start.centre + np.multiply(outline.velocity, frame.time - outline.frame.time),
        frame.motion_since(outline.frame)[:2] @ (*start.centre, 1),
    )
    end, after = min(
        ((window, window.cut(frame.image, _SIDE)) for window in map(start.at, guesses)),
        key=lambda guess: cv2.norm(before, guess[1], cv2.NORM_L1, weights),
    )
    search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setGradientDescentIterations(12)
    search.setVariationalRefinementIterations(3)
    greys = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (after, before))
    sources = _GRID + search.calc(*greys, None)
    expected = cv2.remap(before, sources, None, cv2.INTER_LINEAR)
    error = _blur(cv2.cvtColor(cv2.absdiff(expected, after), cv2.COLOR_RGB2GRAY).astype("f4"), 3)
    return _Flow(start, end, sources, 1 - np.exp(-((error / _SURPRISE) ** 2)), bins_of(after))


def _flow(outline: Outline, frame: Frame) -> _Flow:
    """Kept, since each mask from SAM 2 is carried over frames that the last one has crossed."""
    box, known = Window.of(outline.mask), frame.cache.setdefault(("flow", outline.frame.time), [])
    for flow in known:
        if flow.start.holds(box, 0.05 * flow.start.width) and (
            flow.start.width < 1.5 * _around(outline.mask).width
        ):
            return flow
    known.append(flow := _measure(outline, frame))
    return flow


def carry(outline: Outline, frame: Frame) -> Outline | None:
    """The outline in a later frame. None if little is left of it, or it has other colours."""
    seconds = frame.time - outline.frame.time
    if seconds > _LONGEST_GAP or frame.image.shape != outline.frame.image.shape:
        return None
    flow = _flow(outline, frame)
    moved = cv2.remap(flow.start.cut(outline.mask, _SIDE), flow.sources, None, cv2.INTER_LINEAR)
    moved, loose = moved.astype(np.float32) / 255, 0.6 * flow.surprise
    prior = (loose * _blur(moved, 5) + (1 - loose) * _blur(moved, 0.8)).clip(0.002, 0.998)
    colour = _COLOUR_WEIGHT * flow.surprise * _blur(outline.colours.odds(flow.bins), 1)
    logits = np.log(prior / (1 - prior)) + colour
    mask, inside = flow.end.paste(logits, frame.size), logits > 0
    if np.count_nonzero(mask) < max(_MIN_AREA * outline.area, MIN_PIXELS) or not inside.any():
        return None
    if outline.colours.likeness(flow.bins, inside) < _MIN_LIKENESS:
        return None
    within = (_GRID - flow.sources)[inside].mean(0) * flow.start.width / _SIDE
    velocity = (flow.end.centre - flow.start.centre + within) / seconds
    doubt = outline.doubt + float(flow.surprise[inside].mean())
    return replace(outline, frame=frame, mask=mask, velocity=tuple(velocity), doubt=doubt)
