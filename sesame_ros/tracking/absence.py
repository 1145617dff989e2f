"""An object that is out of sight: where to look for it, and whether a thing found there is it.

SAM 2 gladly takes a twin for it, so this decides from the last frame that showed it well.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from sesame_ros.tracking.carrying import Outline
from sesame_ros.tracking.frames import Frame
from sesame_ros.tracking.lookalikes import Lookalike, is_same_place, lookalikes
from sesame_ros.tracking.updates import State
from sesame_ros.tracking.windows import Window
from sesame_ros.vision.registration import ViewChange

OCCLUDED_SECONDS = 3.0
_REGISTER_SECONDS = 1.0
_ZOOMS = (0.7, 1.0, 1.4)
_PROMISING, _ALIKE, _TWIN = 0.5, 0.6, 0.7  # scores of lookalikes
_COPY = 0.8
_SAME_COLOURS, _NEAR_COLOURS = 0.9, 0.55
_DRIFT = 0.25  # of the camera's travel: how wrong its summed motion may be


def is_leaving(outline: Outline) -> bool:
    """Whether it is at the frame's edge, or will be in a moment."""
    box = Window.of(outline.mask)
    ahead = box.at(box.centre + 0.15 * np.array(outline.velocity))
    return not all(each.is_in_view(outline.frame.size, 2) for each in (box, ahead))


class Absence:
    def __init__(self, view: Outline, motion: np.ndarray, last: Outline) -> None:
        """`view` shows it well, `last` is all that was left of it, and `motion` lies between."""
        self.frame, self._view, self._last = last.frame, view, last
        self._home, self._has_left = Window.of(view.mask), is_leaving(last)
        self.motion, self._travel = motion, 0.0  # from `view` to `frame`
        self._registered, self._tries = -np.inf, 0

    def advance(self, frame: Frame) -> None:
        step = frame.motion_since(self.frame)
        middle = frame.size / 2
        self._travel += float(np.linalg.norm(step[:2] @ (*middle, 1) - middle))
        self.motion, self.frame = step @ self.motion, frame
        # Driving on for minutes would zoom it beyond all meaning.
        if not 1e-3 < (zoom := np.hypot(*self.motion[0, :2])) < 1e3:
            self.motion[:2, :2] /= zoom

    def _now(self, box: Window) -> Window:
        """Where a box of the view is now, if its content has stood still."""
        zoom = np.hypot(*self.motion[0, :2]).clip(0.5, 2)
        return box.at(self.motion[:2] @ (*box.centre, 1)).sized(box.size * zoom)

    def _is_visible(self, box: Window) -> bool:
        return box.sized(box.size / 2).is_in_view(self.frame.size)

    @property
    def _seconds(self) -> float:
        return self.frame.time - self._last.frame.time

    @property
    def state(self) -> State:
        is_hidden = not self._has_left and self._is_visible(self._now(self._home))
        return State.OCCLUDED if is_hidden and self._seconds < OCCLUDED_SECONDS else State.LOST

    def _register(self) -> None:
        """Mend the summed motion by comparing the view with this frame, if they overlap enough."""
        if self.frame.time < self._registered + _REGISTER_SECONDS:
            return
        self._registered = self.frame.time
        motion = ViewChange(self._view.frame.image, self.frame.image).around(self._view.mask)
        if motion is not None:
            self.motion, self._travel = motion, 0.0

    def _could_be_at(self, box: Window) -> bool:
        """What the camera turned away from is still where it was, not in the new view."""
        place = self._now(self._home)
        if not self._has_left or place.is_in_view(self.frame.size):
            return True
        return box.distance(place) < place.span + min(_DRIFT * self._travel, self.frame.size.max())

    def where_to_look(self, most: int) -> list[Window]:
        """Boxes that it may fill. Those that do not fit in `most` get their turn in later calls."""
        self._register()
        place, last = self._now(self._home), Window.of(self._last.mask)
        boxes = [
            each.box
            for each in lookalikes(self._view, self.frame, _ZOOMS, _PROMISING)
            if self._could_be_at(each.box)
        ]
        boxes = self._unclaimed(boxes)[:2]
        if self._is_visible(place):
            boxes.append(place)
        if self._seconds < OCCLUDED_SECONDS and not self._has_left:  # the camera may follow it
            boxes.append(self._home.at(last.centre))
        distinct = [
            box
            for index, box in enumerate(boxes)
            if not any(is_same_place(box, other) for other in boxes[:index])
        ]
        self._tries += 1
        # The best has every other turn.
        turn = (self._tries // 2 % max(len(distinct) - 1, 1) + 1) * (self._tries % 2 == 0)
        return (distinct[turn:] + distinct[:turn])[:most]

    def _unclaimed(self, boxes: list[Window]) -> list[Window]:
        """Without those that stand where a lookalike stood beside it."""
        taken = [self._now(each.box) for each in self._neighbours]
        return [box for box in boxes if not any(is_same_place(box, each) for each in taken)]

    @cached_property
    def _neighbours(self) -> list[Lookalike]:
        return self._others(lookalikes(self._view, self._view.frame, least=_ALIKE))

    def _others(self, found: list[Lookalike]) -> list[Lookalike]:
        return [each for each in found if not is_same_place(each.box, self._home)]

    def is_it(self, found: Outline) -> bool:
        box, place = Window.of(found.mask), self._now(self._home)
        zoom = box.span / self._home.span
        in_view = lookalikes(found, self._view.frame, tuple({1.0, round(1 / zoom, 1) or 0.1}))
        own = max((it.score for it in in_view if is_same_place(it.box, self._home)), default=0.0)
        colours, at_home = self._view.likeness(found), box.distance(place) < 0.75 * place.span
        just_now = self._seconds < 1 and box.distance(Window.of(self._last.mask)) < self._home.span
        if at_home or just_now:
            looks_right = colours >= _NEAR_COLOURS or own >= _ALIKE
        else:
            looks_right = colours >= _SAME_COLOURS or (own >= _ALIKE and colours >= _NEAR_COLOURS)
        if not (looks_right and (0.2 if at_home else 0.4) < zoom < 3 and self._could_be_at(box)):
            return False
        rivals = [
            replace(each, box=self._now(each.box))
            for each in self._others(in_view)
            if each.score >= max(_ALIKE, in_view[0].score - 0.15)
        ]
        rivals = [
            each
            for each in rivals
            if self._is_visible(each.box) or each.box.distance(box) < place.distance(box)
        ]
        return self._is_left_over(found, rivals, self._has_left and not (at_home or just_now))

    def _is_left_over(self, found: Outline, rivals: list[Lookalike], has_moved: bool) -> bool:
        """Each thing that stood beside the object takes the nearest of today's lookalikes.

        Of those that remain, the one that is nearest to the object's place is the object. But if it
        `has_moved` out of sight and a twin has moved too, nothing tells which is which.
        """
        box, place = Window.of(found.mask), self._now(self._home)
        others = lookalikes(found, self.frame, least=_PROMISING)
        free = [Lookalike(box, 1.0), *(it for it in others if not is_same_place(it.box, box))]
        pairs = sorted(product(rivals, free), key=lambda pair: pair[0].box.distance(pair[1].box))
        for rival, taken in pairs:
            # A twin may have gone anywhere, but a poor likeness counts only where it stood.
            are_twins = min(rival.score, taken.score) >= _TWIN
            in_reach = are_twins or is_same_place(rival.box, taken.box)
            if in_reach and rival in rivals and taken in free:
                if has_moved and not is_same_place(rival.box, taken.box):
                    return False
                rivals.remove(rival)
                free.remove(taken)
        best = [each.box for each in free if each.score >= _COPY]
        return bool(best) and min(best, key=place.distance) is box
