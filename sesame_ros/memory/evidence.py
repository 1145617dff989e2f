"""One phrase against all views: which boxes to show the engine, and what its verdicts add up to.

The best of many views is sure of something sooner or later. So it only nominates an object, which
is then put to views that are typical of those that see the same place. Their logits are averaged:
views of one thing err alike, so agreement does not make it surer than its best view.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sesame_ros.engines.parts import Hint
from sesame_ros.memory.index import Index, logit
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.places import Place, Sight, box_containment, place_of, sight
from sesame_ros.runtime.progress import Progress

_SUREST, _MISS = 3.0, -1.5  # logits; a miss may be blur or a bad angle, so it counts for less
_NOMINATES, _RIVALS = logit(0.25), logit(0.6)  # verdicts worth another view; once one is found
_RIVAL, _LOST = 1.5, 3.0  # logits under the best hint: still as good; no sign of it
_OPINIONS, _MOST_OTHER_VIEWS = 3, 30
_MOST_FOUND, _MOST_FRUITLESS = 20, 12
_FAR_APART = 3.0
_ALIKE, _SAME_VIEW = 45.0, 10.0  # degrees between two lines of sight to a place


@dataclass(eq=False)
class Look:
    """A box in one view."""

    keyframe: Keyframe
    candidate: Hint
    place: Place | None  # None if it has no depth

    def apart(self, other: Look) -> float:
        """Under 1, they may be one object: close in space, or each just where the other appears.

        The second holds where a box's depth is that of something in front, as with furniture.
        """
        if not self.place:
            return other.apart(self) if other.place else math.inf
        if not other.place:
            return self.place.apart_in(other.keyframe, other.candidate.box)
        if (gap := self.place.apart(other.place)) > _FAR_APART:
            return gap
        fit = max(
            self.place.fit(other.keyframe, other.candidate.box),
            other.place.fit(self.keyframe, self.candidate.box),
        )
        return min(gap if self.place.is_as_large(other.place) else math.inf, 2 - 2 * fit)


@dataclass(eq=False)
class Nominee:
    """One object, however many views show it."""

    seed: Look  # the hint that nominated it
    place_from: Look  # the seed; or if that has no depth, a hint in line with it that has
    looks: list[Look] = field(default_factory=list)  # the engine's verdicts
    hints: dict[Keyframe, Look | None] = field(default_factory=dict)  # its own, in each view
    misses: int = 0  # views of its place with no sign of it
    handicap: float = 0.0  # logits, for a lone view among many
    is_gone: bool = False

    @property
    def agreeing(self) -> list[Look]:
        best = max(self.looks, key=lambda look: look.candidate.logit)
        return [look for look in self.looks if look.candidate.logit >= 0] or [best]

    @property
    def place(self) -> Place | None:
        return self.place_from.place

    @property
    def latest(self) -> Look:
        """With depth, if any is."""
        return max(self.agreeing, key=lambda look: (bool(look.place), look.keyframe.number))

    def is_beside(self, other: Nominee) -> bool:
        """Whether some view has a box for each, and so proves them two."""
        ours, theirs = (
            {
                keyframe: hint.candidate.box
                for keyframe, hint in thing.hints.items()
                if hint and hint.candidate.logit >= thing.seed.candidate.logit - _RIVAL
            }
            for thing in (self, other)
        )
        return any(
            box_containment(ours[each], theirs[each]) < 0.3 for each in ours.keys() & theirs.keys()
        )

    @property
    def presence(self) -> float:
        logits = [min(look.candidate.logit, _SUREST) for look in self.looks]
        logits[1:] = [max(each, _MISS) for each in logits[1:]]
        mean = float(np.mean(logits + [_MISS] * self.misses))
        return 1 / (1 + math.exp(self.handicap - mean))


@dataclass
class _OtherView:
    """Another view of a thing's place."""

    keyframe: Keyframe
    hint: Look | None
    score: float  # the hint's logit, or the most that one could have had
    is_empty: bool  # by its depth
    angle: float  # degrees from the nominating view; inf if it is much farther off


class Hunt:
    def __init__(
        self, index: Index, keyframes: Sequence[Keyframe], phrase: str, progress: Progress
    ) -> None:
        """`keyframes` are indexed, and oldest first."""
        self._index, self._phrase, self._progress = index, phrase, progress
        self._keyframes = keyframes
        self._located: dict[Keyframe, list[Look]] = {}
        self._hints: dict[Keyframe, list[Hint]] = {}
        self.things: list[Nominee] = []  # the likeliest by their hints first
        self.is_cut_short = False

    def run(self) -> None:
        """Look at the likeliest places, until the rest are unpromising."""
        index, fruitless, found = self._index, 0, 0
        listed = index.hints(self._keyframes, self._phrase, self._progress)
        self._hints = dict(zip(self._keyframes, listed, strict=True))
        ranked = sorted(
            ((keyframe, *each) for keyframe, it in self._hints.items() for each in enumerate(it)),
            key=lambda each: (-each[2].logit, -each[0].number),
        )
        for keyframe, rank, hint in ranked:
            if fruitless >= index.patience:
                least = index.strong_hint
            elif found:
                least = min(ranked[0][2].logit - _RIVAL, index.strong_hint - _RIVAL / 2)
            else:
                least = index.least_hint
            if self.things and hint.logit < least:
                break
            seed = self._looks(keyframe)[rank]
            if any(self._covers(thing, seed) for thing in self.things):
                continue
            if found >= _MOST_FOUND or fruitless >= max(_MOST_FRUITLESS, index.patience):
                self.is_cut_short = True
                break
            thing = self._examine(seed, _RIVALS if found else _NOMINATES)
            is_right = thing.presence >= index.engine.thresholds.found_above
            found += is_right and not thing.is_gone
            fruitless += not is_right

    def examine_at(self, other: Look) -> Nominee | None:
        """In place of `run`: only what has much the same box in that view."""
        box, hints = other.candidate.box, self._looks(other.keyframe)
        seed = next(
            (each for each in hints if box_containment(each.candidate.box, box) > 0.6), None
        )
        return self._examine(seed, _RIVALS) if seed else None

    def _examine(self, seed: Look, least: float) -> Nominee:
        """Have the engine judge a hint; and if it may be right, other views of its place too."""
        thing = Nominee(seed, self._in_line_with(seed), hints={seed.keyframe: seed})
        self.things.append(thing)
        self._judge(thing, seed)
        if thing.looks[0].candidate.logit < least:
            return thing
        other_views = self._other_views(thing)
        for other_view in self._typical(thing, other_views)[: _OPINIONS - 1]:
            if other_view.hint:
                self._judge(thing, other_view.hint)
            else:
                thing.misses += 1
            verdicts = [look.candidate.logit >= 0 for look in thing.looks] + [False] * thing.misses
            is_sure = all(verdicts) and thing.presence >= self._index.engine.thresholds.found_above
            if is_sure or not any(verdicts):
                break
        is_unasked = all(it.keyframe is not thing.place_from.keyframe for it in thing.looks)
        if thing.presence >= 0.5 and not thing.latest.place and is_unasked:
            self._judge(thing, thing.place_from)  # only a view with depth can give its position
        if len(thing.looks) + thing.misses == 1:
            thing.handicap = math.log(len(self._keyframes)) / 4
        thing.is_gone = thing.presence >= 0.5 and self._has_gone(thing, other_views)
        return thing

    def _in_line_with(self, seed: Look) -> Look:
        """For a hint with no depth, the best that may be the same object and has some."""
        if seed.place:
            return seed
        views = [it for it, hints in self._hints.items() if hints and it is not seed.keyframe]
        views.sort(key=lambda it: -self._hints[it][0].logit)
        least = max(seed.candidate.logit - _RIVAL, self._index.least_hint)
        looks = (look for it in views[:_MOST_OTHER_VIEWS] for look in self._looks(it))
        fits = (it for it in looks if it.candidate.logit >= least and it.apart(seed) < 1)
        return max(fits, key=lambda it: it.candidate.logit, default=seed)

    def _judge(self, thing: Nominee, hint: Look) -> Look:
        self._progress.enter("verify")
        quiet = Progress(check=self._progress.check)
        verdict = self._index.verify(hint.keyframe, self._phrase, hint.candidate, quiet)
        thing.looks.append(Look(hint.keyframe, verdict, hint.place))
        return thing.looks[-1]

    def _looks(self, keyframe: Keyframe) -> list[Look]:
        """Its hints, each with its place."""
        if keyframe not in self._hints:
            quiet = Progress(check=self._progress.check)
            self._hints[keyframe] = self._index.hints([keyframe], self._phrase, quiet)[0]
        if keyframe not in self._located:
            self._located[keyframe] = [
                Look(keyframe, hint, place_of(keyframe, hint.box)) for hint in self._hints[keyframe]
            ]
        return self._located[keyframe]

    def _own_hint(self, thing: Nominee, keyframe: Keyframe) -> Look | None:
        """Things choose in turn, so two boxes in one view are never one object."""
        if keyframe not in thing.hints:
            earlier = self.things[: self.things.index(thing)]
            taken = [self._own_hint(each, keyframe) for each in earlier]
            fits = [
                (look.candidate.logit - 2 * gap, look)
                for look in self._looks(keyframe)
                if look not in taken and (gap := look.apart(thing.place_from)) < 1
            ]
            thing.hints[keyframe] = max(fits, key=lambda each: each[0])[1] if fits else None
        return thing.hints[keyframe]

    def _covers(self, thing: Nominee, seed: Look) -> bool:
        """Whether the hint is of that thing, or of a part of it."""
        own, is_there = self._own_hint(thing, seed.keyframe), thing.presence >= 0.5
        if own:
            return own is seed or (
                is_there and box_containment(own.candidate.box, seed.candidate.box) > 0.6
            )
        if not (seed.place and thing.place):
            return is_there and not seed.place  # with no depth, it may be any of them
        return is_there and seed.place.apart(thing.place) < 1

    def _other_views(self, thing: Nominee) -> list[_OtherView]:
        """Newest first."""
        other_views: list[_OtherView] = []
        if not (place := thing.place):
            return other_views
        index, signs = self._index, 0
        for keyframe in reversed(self._keyframes):
            if keyframe is thing.seed.keyframe or (seen := sight(keyframe, place)) is Sight.NONE:
                continue
            hint, listed = self._own_hint(thing, keyframe), self._hints[keyframe]
            if seen is Sight.UNREAD and not hint:
                continue  # something may hide it
            unlisted = listed[-1].logit if len(listed) >= index.most_hints else -math.inf
            score = hint.candidate.logit if hint else max(unlisted, index.least_hint - 2)
            angle = place.angle_from(keyframe)
            other_views.append(_OtherView(keyframe, hint, score, seen is Sight.EMPTY, angle))
            signs += bool(hint and score >= index.least_hint)
            if signs >= _MOST_OTHER_VIEWS:
                break
        return other_views

    def _typical(self, thing: Nominee, other_views: list[_OtherView]) -> list[_OtherView]:
        """The views to ask: the newest that are no worse than most, whole ones before cut ones."""
        good = max(thing.seed.candidate.logit - _RIVAL, self._index.least_hint)
        # After drift a view can seem to see through a thing, and yet show it close by.
        fair = [
            each
            for each in other_views
            if each.score >= good or (not each.is_empty and each.angle <= _ALIKE)
            if each.hint or each.score < self._index.least_hint
        ]
        last = max((it.keyframe.number for it in fair if it.score >= good), default=0)
        if last:  # two views have shown it, so later ones that do not may mean that it has gone
            last = max(last, thing.seed.keyframe.number)
            fair = [it for it in fair if it.keyframe.number <= last or not self._is_lost(thing, it)]
        least = min(float(np.median([each.score for each in fair] or [0])), good)
        newest = [each for each in fair if each.score >= least][:_OPINIONS]
        return sorted(
            newest, key=lambda it: bool(it.hint and it.hint.place and it.hint.place.is_cut)
        )

    def _is_lost(self, thing: Nominee, other_view: _OtherView) -> bool:
        """Depth misses what is flat, so a good view with no sign of it counts too."""
        best, least = thing.seed.candidate.logit, self._index.least_hint
        if other_view.is_empty:
            return other_view.score < max(best - _RIVAL, least)
        return other_view.angle <= _ALIKE and other_view.score < min(best - _LOST, least)

    def _has_gone(self, thing: Nominee, other_views: list[_OtherView]) -> bool:
        """Whether the last views lack it, for longer than any did while it was there."""
        shown = [look.keyframe.number for look in thing.agreeing]
        signs = [it for it in other_views if it.hint and it.score >= self._index.least_hint]
        signs = [it for it in signs if not self._is_lost(thing, it)]
        shown += [each.keyframe.number for each in signs]
        lost = [each for each in other_views if self._is_lost(thing, each)]
        since = [each for each in lost if each.keyframe.number > max(shown)]
        lapses = sum(min(shown) < each.keyframe.number < max(shown) for each in lost)
        weight = sum(1 if it.is_empty or it.angle <= _SAME_VIEW else 0.5 for it in since)
        if weight < 1 + min(lapses, 2):
            return False
        return not since[0].hint or self._judge_again(thing, since[0].hint)

    def _judge_again(self, thing: Nominee, hint: Look) -> bool:
        """Whether the engine agrees that a weak hint is not the thing."""
        if self._judge(thing, hint).candidate.logit >= 0:
            return False
        thing.looks.pop()  # it says nothing against what was there before
        return True
