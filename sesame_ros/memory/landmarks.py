"""The objects that searches have reported, so that each keeps its id."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.language.expression import Expression
from sesame_ros.memory.places import DRIFT

MAX_LANDMARKS = 1000


@dataclass
class Landmark:
    """A box in the memory's frame, in metres."""

    id: int
    label: str
    centre: list[float]
    orientation: list[float]
    size: list[float]
    is_gone: bool = False

    def apart(self, other: Landmark) -> float:
        """Under 1, they are one object. Under another name, it must be just there and as large."""
        gap, sizes = np.linalg.norm(np.subtract(self.centre, other.centre)), [self.size, other.size]
        small, large = sorted(map(max, sizes))
        if Expression.parse(self.label).head == Expression.parse(other.label).head:
            return float(gap / (DRIFT + 0.3 * (small + large)))
        return float(gap / (0.5 * small)) if large < 1.5 * small else np.inf


class Landmarks:
    def __init__(self, known: Iterable[Landmark] = ()) -> None:
        self._known = {each.id: each for each in known}
        self._next = max(self._known, default=0) + 1

    def all(self) -> list[Landmark]:
        return list(self._known.values())

    def forget(self) -> None:
        """Their ids are not given again."""
        self._known.clear()

    def name(self, instances: Sequence[Instance], is_gone: bool = False) -> None:
        """Set the id of each of these different objects."""
        new = {
            row: Landmark(
                0, each.label, *(it.tolist() for it in (box.centre, box.orientation, box.size))
            )
            for row, each in enumerate(instances)
            if each.placed and (box := each.placed.box)
        }
        pairs = ((one.apart(old), row, old.id) for row, one in new.items() for old in self.all())
        for gap, row, id_ in sorted(pairs):
            if gap < 1 and not instances[row].id and all(it.id != id_ for it in instances):
                instances[row].id = id_
        for row, instance in enumerate(instances):
            if not instance.id:
                instance.id, self._next = self._next, self._next + 1
            if row in new:
                new[row].id, new[row].is_gone = instance.id, is_gone
                self._known.pop(instance.id, None)
                self._known[instance.id] = new[row]
        while len(self._known) > MAX_LANDMARKS:
            del self._known[next(iter(self._known))]
