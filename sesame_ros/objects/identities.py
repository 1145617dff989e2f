"""Which object is which, from one turn of a conversation to the next."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.vision.masks import mask_iou
from sesame_ros.vision.registration import Match, ViewChange

SAME_OBJECT = 0.5  # intersection over union of two masks
_KEPT_VIEWS, _KEPT_OBJECTS = 3, 16
_SURE, _PLAUSIBLE = 0.85, 0.5  # likeness to how it looked


@dataclass(frozen=True)
class View:
    """A frame, and objects in it."""

    image: np.ndarray
    instances: tuple[Instance, ...]


class Identities:
    """Gives ids from 1 up. An object keeps its id while it stays where it stood."""

    def __init__(self) -> None:
        self._views: deque[View] = deque(maxlen=_KEPT_VIEWS)
        self._ids = count(1)
        self._image = np.empty(0)
        self._changes: list[tuple[np.ndarray, ViewChange]] = []

    def look_at(self, image: np.ndarray) -> None:
        """Sets the frame that the other methods work in."""
        self._image, self._changes = image, []

    def _follow(self, view: View, instance: Instance) -> Match | None:
        change = next((each for image, each in self._changes if image is view.image), None)
        if change is None:
            self._changes.append((view.image, change := ViewChange(view.image, self._image)))
        match = change.follow(instance.mask)
        return match if match and match.likeness >= _PLAUSIBLE else None

    def find_again(
        self, view: View, instance: Instance, search: Callable[[], Sequence[Instance]]
    ) -> Instance | None:
        """The instance in the current frame, or None if it is lost.

        If its looks leave doubt, one of the things that `search` finds must stand in its place.
        """
        match = self._follow(view, instance)
        if match is None:
            return None
        masks = [match.mask] if match.likeness >= _SURE else [each.mask for each in search()]
        mask = next((mask for mask in masks if mask_iou(mask, match.mask) >= SAME_OBJECT), None)
        return (
            None if mask is None else Instance(instance.label, instance.score, mask, id=instance.id)
        )

    def name(self, instances: Sequence[Instance]) -> None:
        """Sets the id of each instance of the current frame that has none, and remembers them."""
        for view in reversed(self._views):
            for known in view.instances:
                unnamed = [each for each in instances if not each.id]
                taken = any(each.id == known.id for each in instances)
                if unnamed and not taken and (match := self._follow(view, known)):
                    best = max(unnamed, key=lambda each: mask_iou(each.mask, match.mask))
                    best.id = known.id * (mask_iou(best.mask, match.mask) >= SAME_OBJECT)
        for instance in instances:
            instance.id = instance.id or next(self._ids)
        if not instances:
            return
        kept = {each.id: replace(each) for each in instances}
        if self._views and self._views[-1].image is self._image:
            kept |= {each.id: each for each in self._views.pop().instances if each.id not in kept}
        self._views.append(View(self._image, tuple(kept.values())[:_KEPT_OBJECTS]))
