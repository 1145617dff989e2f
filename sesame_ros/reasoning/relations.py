"""Whether one thing is on, in or next to another: in space if there is depth, else in 2D."""

from __future__ import annotations

import math

import cv2
import numpy as np

from sesame_ros.answer import Box3D
from sesame_ros.language.tags import Role
from sesame_ros.reasoning.things import Thing
from sesame_ros.vision.depth import grown
from sesame_ros.vision.relations import gap_between, reach

_SO, _NOT_SO = 0.95, 0.05
_TOUCHING = 0.05  # metres
_GRID = 160  # pixels across, for tests on masks


def sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2


def fit(link: Role, thing: Thing, anchor: Thing) -> float:
    """The chance that "thing LINK anchor" is so. "Left" and "behind" are as the camera saw it."""
    if thing.is_same(anchor):
        return 0.0
    if link is Role.AT:
        return max(fit(Role.ON, thing, anchor), fit(Role.IN, thing, anchor))
    is_sideways = link in (Role.LEFT_OF, Role.RIGHT_OF)
    if thing.is_remembered or (thing.depth and not is_sideways):
        if (verdict := _in_space(link, thing, anchor)) is not None:
            return _SO if verdict else _NOT_SO
        if thing.is_remembered:
            return 0.5
    return _in_picture(link, thing, anchor)


def fit_between(thing: Thing, one: Thing, other: Thing) -> float:
    if thing.is_same(one) or thing.is_same(other) or one.is_same(other):
        return 0.0
    solids = [each.solid for each in (thing, one, other)]
    if thing.is_remembered and not all(solids):
        return 0.5
    centres = [it.centre for it in solids if it] if all(solids) else []
    point, start, end = centres or (each.centre for each in (thing, one, other))
    line = (end - start) / max(float((end - start) @ (end - start)), 1e-9)
    along = float((point - start) @ line)
    aside = float(np.linalg.norm(point - start - along * (end - start)) * np.linalg.norm(line))
    return min(sigmoid(25 * (0.47 - abs(along - 0.5))), sigmoid(8 * (0.7 - aside)))


def distance(thing: Thing, anchor: Thing) -> float:
    """For ranking: in metres, or else in the picture's widths."""
    if thing.solid and anchor.solid:
        return gap_between(thing.solid, anchor.solid)
    # Between centres too, since two things may both touch a large anchor.
    apart = float(np.linalg.norm(thing.centre - anchor.centre))
    return (float(np.linalg.norm(_gaps(thing, anchor))) + apart / 4) / thing.size[0]


def _gaps(thing: Thing, anchor: Thing) -> np.ndarray:
    """(2,) pixels between the boxes, across and down."""
    return (np.abs(thing.centre - anchor.centre) - (thing.sides + anchor.sides) / 2).clip(0)


def _in_picture(link: Role, thing: Thing, anchor: Thing) -> float:
    gaps, size = _gaps(thing, anchor), math.sqrt(thing.sides.max() * anchor.sides.max())
    near = sigmoid(3 * (1.2 - float(np.linalg.norm(gaps)) / size))
    in_line = math.exp(-3 * gaps[0] / min(thing.sides.max(), anchor.sides.max()))
    offset = (thing.centre - anchor.centre) / (thing.sides + anchor.sides)
    if link is Role.NEAR:
        return near
    if link in (Role.LEFT_OF, Role.RIGHT_OF):
        return sigmoid(12 * offset[0] * (1 if link is Role.RIGHT_OF else -1)) * (0.85 + 0.15 * near)
    if link in (Role.IN_FRONT_OF, Role.BEHIND):  # what stands nearer ends lower in the picture
        lead = (thing.box[3] - anchor.box[3]) / thing.size[1] * (-1 if link is Role.BEHIND else 1)
        hides = thing.share_in(anchor) if link is Role.IN_FRONT_OF else 0  # on the table before it
        return max(sigmoid(40 * lead + 0.5) * (0.4 + 0.6 * near), 0.6 * hides)
    if link is Role.ABOVE:
        return sigmoid(-25 * offset[1]) * in_line
    if link is Role.UNDER:
        below = sigmoid(25 * offset[1]) * in_line
        return below if below < 0.3 else min(below, 1 - _share_beneath(thing, anchor))
    if np.linalg.norm(gaps) > thing.sides.max() / 2:
        return 0.02
    stands, clings = _contact(thing, anchor)
    if link is Role.ON:
        return _SO * max(stands, clings, 0.02)
    is_within = sigmoid(12 * (thing.share_in(anchor) - 0.6))
    return _SO * max(stands * min(0.5 + 2 * thing.share_in(anchor), 1), is_within)


def _grids(thing: Thing, anchor: Thing) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both masks, coarsely, and the thing's box on that grid."""
    scale = _GRID / max(thing.size)
    size = [max(round(side * scale), 1) for side in thing.size]
    own, other = (
        cv2.resize(it.mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.2
        for it in (thing, anchor)
    )
    return own, other & ~own, np.round(thing.box * scale).astype(int)


def _share_beneath(thing: Thing, anchor: Thing) -> float:
    """Of the thing's columns, those in which the anchor shows below it."""
    _, other, (x0, _, x1, y1) = _grids(thing, anchor)
    return float(other[y1:, x0 : x1 + 1].any(0).mean()) if x0 < other.shape[1] else 0.0


def _contact(thing: Thing, anchor: Thing) -> tuple[float, float]:
    """How much it seems to stand on the anchor; and to hang on it or ride it."""
    own, other, (x0, y0, x1, y1) = _grids(thing, anchor)
    if not (own.any() and other.any()):
        return 0.0, 0.0
    ring, inside = grown(own, 2) & ~own, thing.share_in(anchor)
    rows, columns = np.mgrid[: own.shape[0], : own.shape[1]]
    foot = ring & (rows >= y1 - 0.25 * (y1 - y0) - 1)
    is_below = foot & (own.cumsum(0) == own.sum(0)) & own.any(0)
    middle = columns[foot].mean() if foot.any() else 0
    around, below, left, right = (
        float(other[it].mean()) if it.any() else 0.0
        for it in (ring, is_below, foot & (columns < middle), foot & (columns > middle))
    )
    is_in_line = anchor.box[0] < thing.centre[0] < anchor.box[2]
    ends_above = sigmoid(12 * (anchor.box[3] - thing.box[3]) / thing.sides[1] + 2)
    stands = min(max(below / 0.45, min(left, right) / 0.2), 1) * is_in_line * ends_above
    # A cup on a saucer is on the table too, which then shows on both sides of its foot and below.
    wide, top = max(x1 - x0, y1 - y0, 4), round(y1 - 0.25 * (y1 - y0))
    beside = other[top : y1 + 1, max(x0 - wide, 0) : x0], other[top : y1 + 1, x1 : x1 + wide]
    shown = sum(bool(it.any()) for it in (*beside, other[y1 : y1 + wide, x0 : x1 + 1]))
    # Within the anchor's outline and touching it: a picture on a wall, a dog on a bench, a rider.
    outline = cv2.convexHull(np.argwhere(other)[:, ::-1].astype(np.int32))
    within = float(cv2.fillConvexPoly(np.zeros(own.shape, np.uint8), outline, 1)[own].mean())
    is_not_in_front = sigmoid(8 * (anchor.box[3] - thing.box[3]) / thing.sides[1] + 3)
    bears = min(2 * anchor.sides.prod() / thing.sides.prod(), 1)
    clings = min(within / 0.3, 1) * min(around / 0.1, 1) * is_not_in_front * is_in_line * bears
    stands *= min(max(bears, anchor.sides[0] / thing.sides[0]), 1)
    return float(max(stands, (0, 0.1, 0.25, 0.8)[shown] * inside)), float(0.92 * clings)


def _in_space(link: Role, thing: Thing, anchor: Thing) -> bool | None:
    """None where depth does not settle it."""
    box, other = thing.solid, anchor.solid
    if not (box and other):
        return None
    gap, size = gap_between(box, other) - box.size.max() / 2, max(box.size.max(), 0.15)
    if link is Role.NEAR:
        return _verdict(gap < 1.5 * size, gap > 3 * size + other.size.max() / 2)
    up = anchor.up if thing.up is None else thing.up
    if link in (Role.ON, Role.IN, Role.OF) and gap > 0.3:
        return False
    if up is None:
        return None
    if link in (Role.BEHIND, Role.IN_FRONT_OF, Role.LEFT_OF, Role.RIGHT_OF):
        return _beside(link, box, other, thing.eye[:3, 3], up)
    offsets = other.points - box.centre
    rises, half = offsets @ up, reach(box, up)
    level = offsets - rises[:, None] * up
    sideways = np.linalg.norm(level, axis=1)
    width = math.sqrt(max(box.size @ box.size / 4 - half**2, 0))
    is_apart = sideways.min() > width + 4 * _TOUCHING
    if link is Role.UNDER:  # a table's near edge hides what is over it, so look further round
        over = rises[sideways < width + 3 * _TOUCHING]
        is_covered = (over > half / 2).sum() > 0.5 * len(over) > 0
        return _verdict(is_covered, is_apart or not (over > half / 2).any())
    close = rises[sideways < max(width + _TOUCHING, sideways.min() + 0.02)]
    if link is Role.ABOVE:
        return _verdict(not is_apart and close.max() < 0, rises.min() > 0 or is_apart)
    # The hidden part of a large surface is not among its points.
    slack = width if other.size.max() > 3 * box.size.max() else 0.01
    is_over = _outside_by(level, up) < slack
    if link is not Role.ON:
        return bool(is_over and np.percentile(rises, 2) < 0 and rises.max() > 0.01 - half)
    # By its points, since its box may have been made to reach down to the table.
    foot, middle = np.percentile((box.points - box.centre) @ up, [2, 50])
    stands = is_over and foot - 3 * _TOUCHING < np.median(close) < max(middle - 0.005, foot + 0.01)
    hangs = gap < _TOUCHING and rises.max() > half / 2 and other.size.max() > box.size.max()
    if stands or not hangs:
        return bool(stands)
    return (
        None  # it touches something upright, and only the picture shows whether it is fixed there
    )


def _outside_by(level: np.ndarray, up: np.ndarray) -> float:
    """Metres from the origin to the outline of (n, 3) level points; negative within it."""
    axes = np.linalg.svd(up[None])[2][1:]
    hull = cv2.convexHull((1000 * level @ axes.T).astype(np.float32))
    return -cv2.pointPolygonTest(hull, (0, 0), True) / 1000


def _beside(link: Role, box: Box3D, other: Box3D, eye: np.ndarray, up: np.ndarray) -> bool | None:
    away = other.centre - eye
    if np.linalg.norm(away := away - up * (away @ up)) < 0.1:  # seen from overhead
        return None
    away /= np.linalg.norm(away)
    right, offset = np.cross(away, up), box.centre - other.centre
    along, across = (away, right) if link in (Role.BEHIND, Role.IN_FRONT_OF) else (right, away)
    lead = float(offset @ along) * (1 if link in (Role.BEHIND, Role.RIGHT_OF) else -1)
    aside = abs(offset @ across) - reach(box, across) - reach(other, across)
    clear = reach(other, along) / 2 + 0.02
    return _verdict(lead > clear and aside < lead, lead < clear / 2)


def _verdict(is_so: bool | np.bool_, is_not: bool | np.bool_) -> bool | None:
    return True if is_so else False if is_not else None
