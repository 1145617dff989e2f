"""Which of several things is the leftmost, the second biggest or the middle one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sesame_ros.language.request import Rank
from sesame_ros.language.tags import Role
from sesame_ros.reasoning.things import Finder, Thing
from sesame_ros.vision.relations import reach

# What counts as one step ahead: two things that differ by less are hard to tell apart.
_FRAME_STEP, _SIZE_STEP = 0.012, 0.04  # of the picture's side; of the logarithm of a length
METRE_STEP = 0.012
_IN_METRES = (
    Role.TOP,
    Role.BOTTOM,
    Role.FRONT,
    Role.BACK,
    Role.BIG,
    Role.SMALL,
    Role.TALL,
    Role.SHORT,
)
_REVERSED = Role.RIGHT, Role.BOTTOM, Role.BACK, Role.SMALL, Role.SHORT
_NOTICED = 0.45  # a thing under this share of another's side is not counted against it in full


def reading_order(things: Sequence[Thing]) -> Role:
    """Left to right, or down a column."""
    across, down = np.ptp([thing.centre / thing.size for thing in things], axis=0)
    return Role.TOP if down > 2 * across and not things[0].is_remembered else Role.LEFT


def costs(place: Role, things: Sequence[Thing], eye: np.ndarray) -> np.ndarray:
    """(things,) in steps. The lowest is furthest that way."""
    is_metric = things[0].is_remembered or (things[0].depth and place in _IN_METRES)
    values = _in_space(place, things, eye) if is_metric else None
    values = _in_picture(place, things) if values is None else values
    return -values if place in _REVERSED else values


def _in_picture(place: Role, things: Sequence[Thing]) -> np.ndarray:
    x0, y0, x1, y1 = np.array([thing.box / (thing.size * 2) for thing in things]).T
    width, height = np.maximum(x1 - x0, 1e-3), np.maximum(y1 - y0, 1e-3)
    size = np.log(width * height) / 2
    if place in (Role.LEFT, Role.RIGHT):
        return (x0 + x1) / 2 / _FRAME_STEP
    if place in (Role.TOP, Role.BOTTOM):
        return (y0 + y1) / 2 / _FRAME_STEP
    if place in (Role.FRONT, Role.BACK):  # what is nearer ends lower, and looks larger
        return -(y1 + 0.08 * size) / _FRAME_STEP
    return -(size if place in (Role.BIG, Role.SMALL) else np.log(height)) / _SIZE_STEP


def _in_space(place: Role, things: Sequence[Thing], eye: np.ndarray) -> np.ndarray | None:
    boxes = [thing.solid for thing in things if thing.solid]
    up = next((thing.up for thing in things if thing.up is not None), None)
    if len(boxes) < len(things):
        return None
    centres = np.array([box.centre for box in boxes])
    if place in (Role.LEFT, Role.RIGHT):  # as in the picture of the likeliest
        seen_from = things[0].eye
        x, _, z = ((centres - seen_from[:3, 3]) @ seen_from[:3, :3]).T
        return np.arctan2(x, z) / _FRAME_STEP
    if place in (Role.FRONT, Role.BACK):
        return np.linalg.norm(centres - eye[:3, 3], axis=1) / METRE_STEP
    if place in (Role.BIG, Role.SMALL):  # the thinnest side is the least certain
        return -np.log([np.sort(box.size)[1:].prod() + 1e-6 for box in boxes]) / 2 / _SIZE_STEP
    if up is None:
        return None
    if place in (Role.TOP, Role.BOTTOM):
        return -centres @ up / 2 / METRE_STEP
    return -np.log([reach(box, up) + 1e-3 for box in boxes]) / _SIZE_STEP


def at_index(shares: Mapping[Thing, float], steps: np.ndarray, index: int) -> np.ndarray:
    """(things,): the chance that each is real and has just `index` real ones ahead of it."""
    things, real = list(shares), np.array(list(shares.values()))
    ahead = (1 + np.tanh((steps[:, None] - steps) * (1 if index >= 0 else -1))) / 2 * real
    np.fill_diagonal(ahead, 0)
    index = index if index >= 0 else -1 - index
    if index >= len(things):
        return np.zeros(len(things))
    counts = np.eye(len(things))[[0] * len(things)]  # (things, how many are ahead of it)
    for chance in ahead.T[..., None]:
        counts = counts * (1 - chance) + np.roll(counts, 1, 1) * chance
    return real * counts[:, index]


def ranked(rank: Rank, shares: Mapping[Thing, float], finder: Finder) -> np.ndarray:
    """(things,): the chance that each is the one of that rank."""
    things, eye = list(shares), finder.eye
    sides: list[Role] = [place for place in rank.places if place is not Role.MIDDLE]
    if not (finder.all_count or rank.index or {Role.SMALL, Role.SHORT, Role.BACK} & set(sides)):
        shares = _noticed(shares)
    if Role.MIDDLE in rank.places:
        chances = _in_the_middle(shares, eye)
        if not sides:
            return chances
        shares = dict(zip(things, np.sqrt(chances / max(chances.max(), 1e-9)), strict=True))
    # Beside a direction, a size mostly describes: "the small girl on the left".
    sides = [place for place in sides if place < Role.BIG] or sides or [reading_order(things)]
    steps = np.mean([costs(place, things, eye) for place in sides], 0)
    return at_index(shares, steps, rank.index)


def _noticed(shares: Mapping[Thing, float]) -> dict[Thing, float]:
    """Nobody who says "the man on the left" means one of the crowd in the distance."""
    sizes = np.sqrt([thing.sides.prod() for thing in shares])
    usual = max(
        size * min(2 * share, 1) for size, share in zip(sizes, shares.values(), strict=True)
    )
    weights = np.minimum(sizes / usual / _NOTICED, 1) ** 2
    return {thing: shares[thing] * float(it) for thing, it in zip(shares, weights, strict=True)}


def _in_the_middle(shares: Mapping[Thing, float], eye: np.ndarray) -> np.ndarray:
    """As many on one side as on the other. With few, the middle of the picture counts too."""
    things, real = list(shares), np.array(list(shares.values()))
    order = reading_order(things)
    steps = costs(order, things, eye)
    imbalance = np.abs(np.tanh(steps[:, None] - steps) @ real)
    off_centre = [abs((it.centre / it.size)[int(order is Role.TOP)] - 0.5) for it in things]
    odds = real * np.exp(-1.2 * imbalance - 4 * np.array(off_centre))
    return odds / odds.sum()


def on_that_side(rank: Rank, thing: Thing) -> float:
    """For a thing with no peer: "the cup on the left" is false of a lone cup at the far right."""
    across = float(thing.centre[0] / thing.size[0])
    beyond = max(across * (Role.LEFT in rank.places), (1 - across) * (Role.RIGHT in rank.places))
    return 1.0 if thing.is_remembered else float(np.interp(beyond, [0.6, 0.8], [1, 0.2]))
