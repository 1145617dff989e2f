"""One phrase against all views: which to show the engine, and what their verdicts add up to.

The best of many views is sure of something sooner or later. So it only nominates an object, which
is then put to views that are typical of those that see the same place. Their logits are averaged:
views of one thing err alike, so agreement does not make it surer than its best view.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sesame_ros.memory.index import Candidate, Index, logit
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.places import Place, Sight, place_of, sight
from sesame_ros.runtime.progress import Progress

_SUREST, _MISS = 3.0, -1.5  # logits; a miss may be blur or a bad angle, so it counts for less
_NOMINATES = logit(0.3)
_RIVAL_HINT = 1.5  # logits below the best hint, within which a second object is looked for
_OPINIONS = 3


@dataclass
class Look:
    keyframe: Keyframe
    candidate: Candidate
    place: Place | None  # None if it has no depth


@dataclass(eq=False)
class Thing:
    """One object, however many views show it."""

    looks: list[Look]
    misses: set[Keyframe] = field(default_factory=set)  # views of its place that do not show it
    handicap: float = 0.0  # logits, for a lone view among many
    is_gone: bool = False

    @property
    def best(self) -> Look:
        return max(self.looks, key=lambda look: look.candidate.logit)

    @property
    def agreeing(self) -> list[Look]:
        return [look for look in self.looks if look.candidate.logit >= 0] or [self.best]

    @property
    def latest(self) -> Look:
        return max(self.agreeing, key=lambda look: look.keyframe.number)

    @property
    def presence(self) -> float:
        logits = [min(max(look.candidate.logit, _MISS), _SUREST) for look in self.looks]
        mean = float(np.mean(logits + [_MISS] * len(self.misses)))
        return 1 / (1 + math.exp(self.handicap - mean))


class Hunt:
    def __init__(
        self, index: Index, keyframes: Sequence[Keyframe], phrase: str, progress: Progress
    ) -> None:
        """`keyframes` are indexed, and oldest first."""
        self._index, self._phrase, self._progress = index, phrase, progress
        self._hints = dict(zip(keyframes, index.hints(keyframes, phrase, progress), strict=True))
        self._located: dict[Keyframe, list[Look]] = {}
        self.things: list[Thing] = []
        self.verified: dict[Keyframe, float] = {}  # the engine's presence in each
        self.is_cut_short = False

    def run(self) -> None:
        """Look at the likeliest places, until the rest are unpromising."""
        ranked = sorted(
            ((keyframe, hint) for keyframe, hints in self._hints.items() for hint in hints),
            key=lambda each: (-each[1].logit, -each[0].number),
        )
        examined: list[Place] = []
        settled: set[Thing] = set()
        fruitless = 0
        for keyframe, hint in ranked:
            is_strong = hint.logit >= self._index.strong_hint
            is_rival = is_strong or hint.logit >= ranked[0][1].logit - _RIVAL_HINT
            is_weary = fruitless >= self._index.patience
            if self._found():
                is_due = is_rival and not is_weary
            else:
                is_due = is_strong or (hint.logit >= self._index.least_hint and not is_weary)
            if self.verified and not is_due:
                break
            place = place_of(keyframe, hint.box)
            if keyframe in self.verified or (place and any(place.apart(it) < 1 for it in examined)):
                continue
            if len(self.verified) >= self._index.most_looks:
                self.is_cut_short = True
                break
            before = len(self._found())
            self.look(keyframe)
            for thing in [each for each in self.things if each not in settled]:
                self.settle(thing)
                settled.add(thing)
            # Only places as promising as this one were given their best view by it.
            peers = (it for it in self._places(keyframe) if it.candidate.logit >= hint.logit - 0.5)
            looks = (look for thing in self.things for look in thing.looks)
            examined += filter(None, [place, *(each.place for each in (*peers, *looks))])
            fruitless += len(self._found()) <= before
        for thing in self.things:  # those that turned up in another's second opinion
            if thing not in settled:
                self.settle(thing)

    def _found(self) -> list[Thing]:
        return [each for each in self.things if each.presence >= 0.5 and not each.is_gone]

    def look(self, keyframe: Keyframe) -> None:
        """Have the engine judge a view, and give each thing that it finds to an object."""
        if keyframe in self.verified:
            return
        self._progress.enter("verify")
        quiet = Progress(check=self._progress.check)
        self.verified[keyframe], found = self._index.verify(keyframe, self._phrase, quiet)
        looks = [Look(keyframe, each, place_of(keyframe, each.box)) for each in found]
        pairs = sorted(
            (min(gaps), row, column)
            for row, look in enumerate(looks)
            for column, thing in enumerate(self.things)
            if look.place
            and not thing.is_gone
            and (gaps := [look.place.apart(it.place) for it in thing.looks if it.place])
        )
        rows, columns = set(), set()  # two things in one view are never one object
        for gap, row, column in pairs:
            if gap < 1 and row not in rows and column not in columns:
                self.things[column].looks.append(looks[row])
                rows.add(row)
                columns.add(column)
        self.things += [
            Thing([look])
            for row, look in enumerate(looks)
            if row not in rows and look.candidate.logit >= _NOMINATES
        ]

    def settle(self, thing: Thing) -> None:
        """Get other views' opinions of it, and see whether it has gone."""
        if not (place := thing.best.place):
            thing.handicap = math.log(len(self._hints)) / 4
            return
        sights = {each: sight(each, place) for each in self._hints}
        scores = {
            each: self._score(each, place) for each, it in sights.items() if it is not Sight.NONE
        }
        # After drift a view can seem to see through it, and yet show it close by.
        enough = max(self._score(thing.best.keyframe, place) - _RIVAL_HINT, self._index.least_hint)
        empty = [it for it in scores if sights[it] is Sight.EMPTY and scores[it] < enough]
        others = [it for it in scores if it not in empty and it is not thing.best.keyframe]
        middle = float(np.median([scores[each] for each in others])) if others else 0.0
        typical = [each for each in others if scores[each] >= min(middle, enough + 0.5)]
        for keyframe in reversed(typical):  # the newest first, to know when it was last seen
            self.look(keyframe)
            if all(look.keyframe is not keyframe for look in thing.looks):
                thing.misses.add(keyframe)
            is_split = thing.misses or thing.presence < self._index.engine.thresholds.found_above
            if not is_split or len(thing.looks) + len(thing.misses) >= _OPINIONS:
                break
            if thing.best.candidate.logit < 0 and thing.misses:
                break
        if len(thing.looks) + len(thing.misses) == 1:
            thing.handicap = math.log(len(self._hints)) / 4
        since = [each for each in scores if each.number > thing.latest.keyframe.number][-3:]
        if thing.presence >= 0.5 and since and since[-1] in empty:
            self.look(since[-1])
            is_back = thing.latest.keyframe is since[-1]
            thing.is_gone = not is_back and 2 * sum(it in empty for it in since) >= len(since)

    def _places(self, keyframe: Keyframe) -> list[Look]:
        if keyframe not in self._located:
            hints = (it for it in self._hints[keyframe] if it.logit >= self._index.least_hint - 1)
            self._located[keyframe] = [
                Look(keyframe, hint, place_of(keyframe, hint.box)) for hint in hints
            ]
        return self._located[keyframe]

    def _score(self, keyframe: Keyframe, place: Place) -> float:
        """The best hint near the place."""
        near = (it for it in self._places(keyframe) if it.place and it.place.apart(place) < 1)
        return max((each.candidate.logit for each in near), default=self._index.least_hint - 2)

    def likeliest_denial(self) -> Keyframe | None:
        """The view that came closest to the words, of those where the engine said no."""
        denials = (each for each, presence in self.verified.items() if presence < 0.5)
        return next(denials, None)
