"""Walks a Referent: find all its instances, drop those that a phrase is false of, rank the rest.

A referent is as sure as its weakest phrase, so no added phrase raises `presence`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import product

import numpy as np

from sesame_ros.answer import Outcome, Reason
from sesame_ros.language.expression import Expression
from sesame_ros.language.referents import with_noun
from sesame_ros.language.request import Rank, Referent, Relation
from sesame_ros.language.tags import Role
from sesame_ros.reasoning import ranks, relations, tops
from sesame_ros.reasoning.things import Finder, Found, Thing
from sesame_ros.reasoning.thresholds import Thresholds

_HOPELESS = 0.1  # a presence, below which the other phrases are not worth checking
_FAINT = 0.15  # a share, below which a thing is forgotten
_RIVAL = 0.6  # of the best's chance of holding a rank
_MOST_ANCHORS = 4
_HOLDING = Role.ON, Role.IN, Role.AT
_HINT = 0.03  # a presence, below which a closer look finds nothing
_HEADROOM, _WORTH_A_CLOSER_LOOK = 0.4, 0.2  # of the anchor's longer side; of the picture's area
_SECOND_CHANCE = 0.5  # of the odds: a second look is a second chance to be wrong
_SURE_OF_WHICH = 0.6  # of boxes rated a little less, fewer than half were right


class Check(Enum):
    LOOKS = auto()  # the noun, with the words that the model judged
    WHOLE = auto()
    PART = auto()
    DENIED = auto()
    RELATION = auto()
    RANK = auto()
    COUNT = auto()
    OTHER = auto()  # it is not one that was turned down


@dataclass
class Verdict(Found):
    """What a referent comes to, and why."""

    reasons: list[Reason] = field(default_factory=list)
    weakest: Check = Check.LOOKS
    candidates: Sequence[Thing] = ()  # those that were left before the weakest phrase, best first
    relation: Relation | None = None  # that phrase, if it is one
    anchor: Verdict | None = None  # its anchor, or the whole

    @property
    def fitting(self) -> list[Thing]:
        """The best, and each other object that is likelier to fit than not."""
        kept: list[Thing] = []
        for thing in self.things:
            if (not kept or self.shares[thing] >= 0.5) and not any(map(thing.repeats, kept)):
                kept.append(thing)
        return kept

    def drop_repeats(self) -> list[Thing]:
        """Leave one box for each object. Returns them, best first."""
        kept: list[Thing] = []
        for thing in self.things:
            if not any(map(thing.repeats, kept)):
                kept.append(thing)
        self.shares = {thing: self.shares[thing] for thing in kept}
        return kept

    def check(
        self, check: Check, words: str, fits: Mapping[Thing, float], chance: float | None = None
    ) -> bool:
        """Keep the things that the words fit. Returns whether they are now the weakest phrase."""
        left = {thing: min(share, fits[thing]) for thing, share in self.shares.items()}
        best = max(left, key=lambda thing: (left[thing], self.shares[thing]))
        chance = left[best] if chance is None else chance
        self.reasons.append(Reason(words, float(chance), best.bbox))
        if is_weakest := chance < self.presence:
            self.presence, self.weakest, self.candidates = float(chance), check, self.fitting
        scale = max(left[best], 1e-9)
        self.shares = {best: 1.0} | {
            thing: min(it / scale, 0.99)
            for thing, it in left.items()
            if it >= _FAINT * scale and thing is not best
        }
        return is_weakest


class Evaluator:
    def __init__(
        self,
        finder: Finder,
        thresholds: Thresholds,
        meant: Sequence[Thing] = (),
        is_rejected: Callable[[Thing, str], bool] = lambda thing, noun: False,
    ) -> None:
        """`meant` is what "it" stands for. `is_rejected`: whether a thing was refused as a noun."""
        self.finder, self.thresholds = finder, thresholds
        self.meant, self.is_rejected = meant, is_rejected
        self._found: dict[tuple[Expression, bool], Found] = {}

    def find(self, words: Expression, every: bool = False) -> Found:
        if (words, every) not in self._found:
            self._found[words, every] = self.finder.find(words, every)
        return self._found[words, every]

    def outcome(self, verdict: Found) -> Outcome:
        outcome = self.thresholds.outcome(verdict.presence)
        is_unsure = verdict.doubt or (outcome is Outcome.FOUND and not verdict.shares)
        return Outcome.UNCERTAIN if is_unsure else outcome

    def is_sure(self, verdict: Found) -> bool:
        return self.outcome(verdict) is Outcome.FOUND

    def wanted(self, referent: Referent) -> Verdict:
        """As `evaluate`, for a thing to hand over: not one that the person has turned down."""
        verdict = self.evaluate(referent)
        if verdict.presence >= 0.5 and verdict.rightness < _SURE_OF_WHICH:
            verdict.doubt = verdict.doubt or "it is in view, but perhaps not where the mask is"
        others = {
            thing: float(not self.is_rejected(thing, referent.noun))
            * (not referent.is_other or not any(map(thing.is_same, self.meant)))
            for thing in verdict.shares
        }
        if not all(others.values()) and verdict.presence >= _HOPELESS:
            is_any = any(others[thing] for thing in verdict.fitting)
            verdict.check(Check.OTHER, "another one", others, None if is_any else 0.0)
            verdict.shares = {it: share for it, share in verdict.shares.items() if others[it]}
        return verdict

    def evaluate(self, referent: Referent) -> Verdict:
        if referent.is_it and not referent.noun:
            return Verdict(float(bool(self.meant)), dict.fromkeys(self.meant, 1.0))
        if not referent.looks.words:  # "the top of first"
            referent = replace(referent, looks=Expression.parse("thing"))
        rank = referent.rank
        every = referent.is_plural or bool(rank and (rank.index or not rank.places))
        if self.finder.reads_places and not (every or referent.denied or referent.whole):
            verdict = self._narrowed(referent, self._first(Expression.of(referent.words), False))
            if verdict.weakest is Check.LOOKS or verdict.presence >= 0.5:
                return verdict
            every = True  # it pointed at one of which the words are false; another may fit
        if referent.whole:
            return self._narrowed(referent, self._part(referent))
        first = self._first(referent.looks, every)
        if _HINT <= first.presence < self.thresholds.found_above:
            first = self._looked_for_on_its_anchor(referent, first)
        if tops.is_worktop(referent.noun) and first.presence >= self.thresholds.absent_below:
            slabs = {it: tops.top_of(it, self.finder) for it in first.fitting[:_MOST_ANCHORS]}
            first.shares = {slabs.get(it) or it: share for it, share in first.shares.items()}
        return self._narrowed(referent, first)

    def _looked_for_on_its_anchor(self, referent: Referent, first: Verdict) -> Verdict:
        """ "The remote on the nightstand" says where a closer look is worth its cost."""
        place = next((it for it in referent.relations if it.link in _HOLDING), None)
        if not place or not self.is_sure(anchor := self.anchor(place.anchor, referent.noun)):
            return first
        holder = anchor.things[0]
        window = (holder.box - [0, _HEADROOM * holder.sides.max(), 0, 0]).clip(0)
        if np.prod(window[2:] - window[:2]) > _WORTH_A_CLOSER_LOOK * np.prod(holder.size):
            return first
        closer = self.finder.find_within(referent.looks, window)
        odds = closer.presence / max(1 - closer.presence, 1e-6) * _SECOND_CHANCE
        if (presence := odds / (1 + odds)) <= first.presence:
            return first
        reason = Reason(str(referent.looks), presence, closer.things[0].bbox)
        return Verdict(**vars(replace(closer, presence=presence)), reasons=[reason])

    def _first(self, words: Expression, every: bool) -> Verdict:
        verdict = Verdict(**vars(found := self.find(words, every)))
        is_seen = found.shares and found.presence >= _HOPELESS
        bbox = found.things[0].bbox if is_seen else (0, 0, 0, 0)
        verdict.reasons.append(Reason(str(words), found.presence, bbox))
        return verdict

    def _narrowed(self, referent: Referent, verdict: Verdict) -> Verdict:
        def is_open() -> bool:
            return verdict.presence >= _HOPELESS and bool(verdict.shares)

        nearness = [it for it in referent.relations if it.link in (Role.NEAREST, Role.FARTHEST)]
        for words in referent.denied:
            if is_open():
                self._deny(verdict, with_noun(words, referent.noun or "thing"))
        for relation in referent.relations:
            if is_open() and relation not in nearness:
                self._relate(verdict, relation, referent.noun)
        if is_open() and nearness:
            self._rank_by_distance(verdict, nearness[0], referent)
        elif is_open() and referent.rank:
            self._rank(verdict, referent.rank, referent)
        if is_open() and (referent.count or 0) > 1:
            self._count(verdict, referent.count or 0, Check.COUNT, f"{referent.count} of them")
        return verdict

    def _part(self, referent: Referent) -> Verdict:
        """Parts are small and seldom boxed, so one that is not made out is in doubt, not absent."""
        assert referent.whole
        whole = self.evaluate(referent.whole)
        verdict = Verdict(whole.presence, {}, whole.doubt, reasons=whole.reasons)
        verdict.weakest, verdict.anchor = Check.WHOLE, whole
        if whole.presence < 0.5 or not whole.shares:
            if whole.weakest is Check.LOOKS and whole.presence >= _HOPELESS:
                alone = self._first(referent.looks, False)  # from close up, the whole is cut off
                if self.is_sure(alone):
                    alone.doubt = f"a {referent.noun} is in view, but not clearly {referent.whole}"
                    return replace(alone, presence=0.49, reasons=whole.reasons + alone.reasons)
            return verdict
        chances: dict[Thing, float] = {}
        rightness: dict[Thing, float] = {}
        for owner in whole.fitting[:_MOST_ANCHORS]:
            if tops.asks_for_a_top(referent):
                top = tops.top_of(owner, self.finder)
                chances |= {top: whole.shares[owner]} if top else {}
                continue
            found = self.finder.find_part(referent.looks, owner, referent.whole.noun)
            for thing, share in found.shares.items():
                is_within = thing.share_in(owner) > 0.7 and not thing.is_same(owner)
                if (is_within or thing.is_remembered) and not found.doubt:
                    chances[thing] = min(found.presence * share, whole.shares[owner])
                    rightness[thing] = found.rightness
        best = max(chances, key=chances.__getitem__, default=None)
        if best and chances[best] >= 0.5:
            verdict.shares = {thing: chance / chances[best] for thing, chance in chances.items()}
            verdict.rightness = rightness.get(best, whole.rightness)
            verdict.check(Check.PART, str(referent.looks), chances)
        else:
            verdict.presence, verdict.weakest = 0.5, Check.PART
            verdict.doubt = f"the whole is in view, but not which of it is the {referent.noun}"
            verdict.reasons.append(Reason(str(referent.looks), 0.5, whole.things[0].bbox))
        return verdict

    def _deny(self, verdict: Verdict, unwanted: Referent) -> None:
        other = self.evaluate(unwanted)
        fits = {thing: 1 - other.presence * other.share_of(thing) for thing in verdict.shares}
        verdict.doubt = verdict.doubt or other.doubt
        verdict.check(Check.DENIED, f"not {unwanted}", fits)

    def anchor(self, anchor: Referent, noun: str) -> Verdict:
        """Where a part is not made out, its whole stands in: "on the oven door" is on the oven."""
        has_own = anchor.noun or anchor.is_it
        verdict = self.evaluate(anchor if has_own else with_noun(anchor.words, noun))
        is_unseen = verdict.weakest is Check.PART and verdict.doubt
        return verdict.anchor if is_unseen and verdict.anchor else verdict

    def _relate(self, verdict: Verdict, relation: Relation, noun: str) -> None:
        anchors = [self.anchor(each, noun) for each in relation.anchors]
        weakest = min(anchors, key=lambda anchor: anchor.presence)
        verdict.reasons += [reason for anchor in anchors for reason in anchor.reasons]
        shares = {it: share for anchor in anchors for it, share in anchor.shares.items()}
        marks = [anchor.things[:_MOST_ANCHORS] for anchor in anchors]

        def fit(thing: Thing) -> float:
            if relation.link is Role.BETWEEN:
                fits = (
                    min(
                        relations.fit_between(thing, *pair),
                        *(_corroborated(shares[it]) for it in pair),
                    )
                    for pair in product(marks[0], marks[-1])
                )
            else:
                fits = (
                    min(relations.fit(relation.link, thing, it), _corroborated(shares[it]))
                    for it in marks[0]
                )
            return max(fits, default=0.0)

        if weakest.presence < _HOPELESS or not all(marks):
            fits, chance = dict.fromkeys(verdict.shares, 1.0), min(weakest.presence, 0.5)
        else:
            fits = {thing: fit(thing) for thing in verdict.shares}
            placed = max(
                min(fits[thing], _corroborated(share)) for thing, share in verdict.shares.items()
            )
            # An anchor that turns up just where the words put it is likelier to be real.
            odds = weakest.presence / max(1 - weakest.presence, 1e-6) * (1 + 1.3 * placed)
            chance = min(placed, odds / (1 + odds))
            if relation.link is Role.NEAR:  # several may be near, but the nearest is meant
                fits = {
                    thing: it * (it / max(*fits.values(), 1e-9)) ** 4 for thing, it in fits.items()
                }
        if verdict.check(Check.RELATION, str(relation), fits, chance):
            verdict.relation, verdict.anchor = relation, weakest
        if chance >= self.thresholds.absent_below:
            verdict.doubt = verdict.doubt or weakest.doubt

    def _rank_by_distance(self, verdict: Verdict, relation: Relation, referent: Referent) -> None:
        anchor, count = self.anchor(relation.anchor, referent.noun), len(verdict.fitting)
        verdict.reasons += anchor.reasons
        fits, index = (
            dict.fromkeys(verdict.shares, 1.0),
            referent.rank.index if referent.rank else 0,
        )
        if marks := anchor.fitting if anchor.presence >= _HOPELESS else []:
            peers = {it: s for it, s in verdict.shares.items() if not any(map(it.is_same, marks))}
            apart = np.array([min(relations.distance(it, mark) for mark in marks) for it in peers])
            steps = apart / ranks.METRE_STEP * (1 if relation.link is Role.NEAREST else -1)
            chances = ranks.at_index(peers, steps, index) if peers else np.zeros(0)
            fits = dict.fromkeys(fits, 0.0) | _winners(peers, chances)
        chance = min(anchor.presence, max(fits.values()), 1.0 if count > index else 0.1)
        if verdict.check(Check.RELATION, str(relation), fits, chance):
            verdict.relation, verdict.anchor = relation, anchor

    def _rank(self, verdict: Verdict, rank: Rank, referent: Referent) -> None:
        needed = rank.index + 1 if rank.index >= 0 else -rank.index
        if needed > 1:
            self._count(verdict, needed, Check.RANK, f"{needed} or more of them")
            if len(verdict.fitting) < needed:
                return
        peers = {thing: _sharpened(verdict.shares[thing]) for thing in verdict.drop_repeats()}
        if referent.is_plural:  # "the two left cups", or "the cups on the left": that half of them
            many = referent.count or (len(verdict.fitting) + 1) // 2
            ways = (replace(rank, index=index) for index in range(min(many, len(peers))))
            chances = np.sum([ranks.ranked(way, peers, self.finder) for way in ways], 0)
            fits = dict(zip(peers, (chances / chances.max()).tolist(), strict=True))
        else:
            fits = _winners(peers, ranks.ranked(rank, peers, self.finder))
        best = max(fits, key=fits.__getitem__)
        chance = _corroborated(verdict.shares[best])
        if len(verdict.fitting) == 1 and not self.finder.reads_places:
            chance = min(chance, ranks.on_that_side(rank, best))
        candidates, verdict.shares = verdict.fitting, dict.fromkeys(verdict.shares, 1.0)
        if verdict.check(Check.RANK, rank.words, fits, chance):
            verdict.candidates = candidates

    def _count(self, verdict: Verdict, needed: int, check: Check, words: str) -> None:
        """The chance of so many is that of the least likely of them."""
        kept = verdict.drop_repeats()
        share = verdict.shares[kept[needed - 1]] if len(kept) >= needed else 0.05
        # A faint one is too little to find, and too much to deny.
        chance = max(_sharpened(share), min(2 * share, 0.49), 0.0 if verdict.is_complete else 0.49)
        verdict.check(check, words, dict.fromkeys(kept, 1.0), chance)


def _corroborated(share: float) -> float:
    """A doubtful thing that is just where the words put one is likelier to be real."""
    return min(0.35 + share, 1.0)


def _sharpened(share: float) -> float:
    return share**2 / (share**2 + (1 - share) ** 2)


def _winners(peers: Mapping[Thing, float], chances: np.ndarray) -> dict[Thing, float]:
    """Shares in which a close second is a rival, and any other is out."""
    relative = chances / max(chances.max(initial=0), 1e-12)
    return {it: float(r) * (r >= _RIVAL) for it, r in zip(peers, relative, strict=True)}
