"""How boxes stand to each other in space. All that a function takes is in one frame, in metres."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sesame_ros.answer import Box3D
from sesame_ros.vision.poses import rotation_of

_TIE = 0.015, 0.04  # metres, and a share of the value, within which two rank the same
_TOUCHING = 0.05


def _reach(box: Box3D, direction: np.ndarray) -> float:
    """From its centre to its end in that unit direction."""
    return float(np.abs(direction @ rotation_of(box.orientation)) @ box.size / 2)


def _gap(box: Box3D, other: Box3D) -> float:
    """To the other's nearest point, so that a table's edge counts, and not its middle."""
    return float(np.percentile(np.linalg.norm(other.points - box.centre, axis=1), 2))


def share_within(box: Box3D, other: Box3D) -> float:
    """Of its points, those that are in the other box or touch it."""
    offsets = np.abs((box.points - other.centre) @ rotation_of(other.orientation))
    return float((offsets < other.size / 2 + _TOUCHING).all(1).mean())


def ranked(
    ranking: str, boxes: Sequence[Box3D], origin: np.ndarray | Box3D, up: np.ndarray | None
) -> list[int]:
    """The first and those too close to it to tell; none if it needs `up` and that is unknown."""
    if ranking in ("nearest", "farthest"):
        values = [
            _gap(box, origin) if isinstance(origin, Box3D) else np.linalg.norm(box.centre - origin)
            for box in boxes
        ]
    elif ranking in ("biggest", "smallest"):  # the thinnest side is the least certain
        values = [np.sqrt(np.sort(box.size)[1:].prod()) for box in boxes]
    elif up is None:
        return []
    elif ranking in ("tallest", "shortest"):
        values = [2 * _reach(box, up) for box in boxes]
    else:
        values = [box.centre @ up for box in boxes]
    best = (max if ranking in ("farthest", "biggest", "tallest", "highest") else min)(values)
    tie = 2 * _TIE[0] if ranking in ("highest", "lowest") else max(_TIE[0], _TIE[1] * best)
    return [index for index, value in enumerate(values) if abs(value - best) <= tie]


def holds(relation: str, box: Box3D, anchor: Box3D, up: np.ndarray) -> bool | None:
    """Whether "box RELATION anchor" is so, seen from the origin. None where it is not clear."""
    if relation == "near":
        gap, size = _gap(box, anchor) - box.size.max() / 2, max(box.size.max(), 0.15)
        return _verdict(gap < size, gap > 3 * size + anchor.size.max())
    if relation in ("behind", "front"):
        away = anchor.centre - up * (anchor.centre @ up)
        if np.linalg.norm(away) < 0.1:  # seen from overhead
            return None
        away /= np.linalg.norm(away)
        offset, across = box.centre - anchor.centre, np.cross(away, up)
        lead = float(offset @ away) * (1 if relation == "behind" else -1)
        aside = abs(offset @ across) - _reach(box, across) - _reach(anchor, across)
        return _verdict(lead > _reach(anchor, away) / 2 + 0.02 and aside < lead, lead < 0)
    offsets = anchor.points - box.centre
    rises, half = offsets @ up, _reach(box, up)
    sideways = np.linalg.norm(offsets - rises[:, None] * up, axis=1)
    width = np.sqrt(max(box.size @ box.size / 4 - half**2, 0))
    close = rises[sideways < width + _TOUCHING]
    is_apart = sideways.min() > width + 4 * _TOUCHING
    if relation == "under":  # a table's near edge hides what is over it, so look further round
        over = rises[sideways < width + 3 * _TOUCHING]
        return _verdict((over > half / 2).sum() > 0.5 * len(over) > 0, rises.max() < 0 or is_apart)
    if relation == "above":
        return _verdict(len(close) > 0 and close.max() < 0, rises.min() > 0 or is_apart)
    # It rests on the anchor if much of the anchor round it is at the height of its base.
    at_base = np.abs(close + half) < min(_TOUCHING, max(half, 0.015))
    return _verdict(len(close) >= 5 and at_base.mean() > 0.5, rises.min() > 0 or is_apart)


def _verdict(is_so: bool | np.bool_, is_not: bool | np.bool_) -> bool | None:
    return True if is_so else False if is_not else None
