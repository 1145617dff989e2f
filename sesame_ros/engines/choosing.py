"""Telling candidates apart by their masks alone: which one some words pick, and words for each."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.language.expression import Expression
from sesame_ros.language.followups import Choice, read_choice
from sesame_ros.vision.colours import colour_shares

MAX_DESCRIBED = 4
_CLEAR_LEAD = 0.02  # of the frame's side; for sizes, a fifth more area
_HAS_COLOUR, _IS_COLOUR = 0.3, 0.5  # shares of a mask's pixels
_NEAR = 1.0  # the widest gap, in sizes of the larger of the two
# People are not called by a colour.
_PEOPLE = frozenset(
    "person people man men woman women boy girl guy lady kid child children baby player guest "
    "one face head hand arm skier surfer batter catcher umpire rider worker patient".split()
)


@dataclass(frozen=True)
class _Outline:
    """In units of the frame's width and height."""

    left: float
    top: float
    right: float
    bottom: float
    area: float

    @classmethod
    def of(cls, instance: Instance) -> _Outline:
        (x, y, width, height), (rows, columns) = instance.bbox, instance.mask.shape
        area = max(int(np.count_nonzero(instance.mask)), 1) / instance.mask.size
        return cls(x / columns, y / rows, (x + width) / columns, (y + height) / rows, area)

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def size(self) -> float:
        return max(self.right - self.left, self.bottom - self.top)

    def gap(self, other: _Outline) -> float:
        across = max(self.left - other.right, other.left - self.right, 0)
        return math.hypot(across, max(self.top - other.bottom, other.top - self.bottom, 0))

    def distance(self, other: _Outline) -> float:
        """Between centres too, since two candidates may both touch a large landmark."""
        return self.gap(other) + math.hypot(self.x - other.x, self.y - other.y) / 4


# The lowest wins. What stands nearer to the camera ends lower in the picture.
_COSTS: dict[str, Callable[[_Outline], float]] = {
    "left": lambda it: it.x,
    "right": lambda it: -it.x,
    "top": lambda it: it.y,
    "bottom": lambda it: -it.y,
    "front": lambda it: -it.bottom,
    "back": lambda it: it.bottom,
    "big": lambda it: -math.log(it.area) / 9,
    "small": lambda it: math.log(it.area) / 9,
    "tall": lambda it: -math.log(it.bottom - it.top + 1e-6) / 5,
    "short": lambda it: math.log(it.bottom - it.top + 1e-6) / 5,
}
_HOLDS: dict[str, Callable[[_Outline, _Outline], bool]] = {
    "left": lambda it, mark: it.x < mark.x - _CLEAR_LEAD,
    "right": lambda it, mark: it.x > mark.x + _CLEAR_LEAD,
    "behind": lambda it, mark: it.bottom < mark.bottom - _CLEAR_LEAD and _is_near(it, mark),
    "front": lambda it, mark: it.bottom > mark.bottom + _CLEAR_LEAD and _is_near(it, mark),
    "above": lambda it, mark: it.y < mark.y - _CLEAR_LEAD and _in_line(it, mark),
    "below": lambda it, mark: it.y > mark.y + _CLEAR_LEAD and _in_line(it, mark),
    "on": lambda it, mark: mark.left < it.x < mark.right and it.gap(mark) < _CLEAR_LEAD,
    "near": lambda it, mark: _is_near(it, mark),
    "nearest": lambda it, mark: True,
    "farthest": lambda it, mark: True,
}
_PHRASES = {
    "across": ("on the left", "on the right", "in the middle"),
    "down": ("at the top", "at the bottom", "in the middle"),
}


def _is_near(one: _Outline, other: _Outline) -> bool:
    return one.gap(other) <= _NEAR * max(one.size, other.size)


def _in_line(one: _Outline, other: _Outline) -> bool:
    return one.left < other.right and other.left < one.right


def _axis(outlines: Sequence[_Outline]) -> str:
    across, down = np.ptp([(each.x, each.y) for each in outlines], axis=0)
    return "down" if down > 2 * across else "across"


def spoken_order(candidates: Sequence[Instance]) -> list[int]:
    """Left to right, or down a column. "The second" counts in this order."""
    outlines = [_Outline.of(each) for each in candidates]
    cost = _COSTS["left" if _axis(outlines) == "across" else "top"]
    return sorted(range(len(outlines)), key=lambda index: cost(outlines[index]))


def _ranked(costs: dict[int, float], rank: int = 0) -> list[int]:
    """The candidate of that rank, with those too close to it to tell apart."""
    ordered = sorted(costs.values())
    if not -len(ordered) <= rank < len(ordered):
        return []
    return [index for index, cost in costs.items() if abs(cost - ordered[rank]) < _CLEAR_LEAD]


def choose(
    choice: Choice,
    candidates: Sequence[Instance],
    image: np.ndarray,
    landmark: Instance | None = None,
) -> list[int]:
    """Indices of the candidates that the words fit. All masks are of the RGB `image`."""
    outlines = {index: _Outline.of(each) for index, each in enumerate(candidates)}
    fitting = list(outlines)
    for colour in choice.colours:
        shares = {i: colour_shares(image, candidates[i].mask).get(colour, 0) for i in fitting}
        enough = max(_HAS_COLOUR / len(choice.colours), max(shares.values(), default=0) / 2)
        fitting = [index for index in fitting if shares[index] >= enough]
    places = [place for place in choice.places if place in _COSTS]
    places = places or ["back"] * ("far" in choice.places)
    if landmark:
        mark, sign = _Outline.of(landmark), -1 if choice.relation == "farthest" else 1
        fitting = [index for index in fitting if _HOLDS[choice.relation](outlines[index], mark)]
        if not places and choice.rank is None and choice.relation != "on":
            fitting = _ranked({i: sign * outlines[i].distance(mark) for i in fitting})
    if not fitting:
        return []
    if places:
        costs = {i: sum(_COSTS[place](outlines[i]) for place in places) for i in fitting}
        return _ranked(costs, choice.rank or 0)
    along = _COSTS["left" if _axis([outlines[i] for i in fitting]) == "across" else "top"]
    costs = {index: along(outlines[index]) for index in fitting}
    if "middle" in choice.places:
        if len(fitting) < 3:
            return _ranked({i: abs(abs(cost) - 0.5) for i, cost in costs.items()})
        return sorted({*_ranked(costs, len(costs) // 2), *_ranked(costs, (len(costs) - 1) // 2)})
    return fitting if choice.rank is None else _ranked(costs, choice.rank)


def describe(candidates: Sequence[Instance], image: np.ndarray) -> list[str]:
    """Words for each candidate in spoken order, which `choose` takes to it alone; or none."""
    if not 2 <= len(candidates) <= MAX_DESCRIBED:
        return []

    def first_true(phrases: Sequence[str], form: str, index: int) -> str:
        choices = {phrase: read_choice(form.format(phrase)) for phrase in phrases}
        fits = (p for p, c in choices.items() if c and choose(c, candidates, image) == [index])
        return next(fits, "")

    axis, descriptions = _axis([_Outline.of(each) for each in candidates]), []
    for position, index in enumerate(spoken_order(candidates)):
        shares = colour_shares(image, candidates[index].mask)
        is_person = Expression.parse(candidates[index].label).head in _PEOPLE
        colours = [name for name, share in shares.items() if share > _IS_COLOUR and not is_person]
        colour = first_true(colours, "the {} one", index)
        places = _PHRASES[axis][: 3 if len(candidates) == 3 else 2]
        if place := first_true(places, "the one {}", index):
            descriptions.append(" ".join(filter(None, ["the", colour, "one", place])))
            continue
        counted = ("first", "second", "third", "fourth")[position]
        fallbacks = [
            *(f"the {colour} one" for colour in colours),
            f"the {counted} from the {'left' if axis == 'across' else 'top'}",
            *(f"the {size} one" for size in ("big", "small", "top", "bottom")),
        ]
        descriptions.append(first_true(fallbacks, "{}", index))
    return descriptions if all(descriptions) else []
