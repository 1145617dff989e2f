"""What to say of a false premise: which part is false, and what is there instead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from sesame_ros.answer import Instance
from sesame_ros.language.expression import Expression
from sesame_ros.language.request import Referent
from sesame_ros.language.speech import Voice, counted, with_article, without_article
from sesame_ros.language.tags import Role
from sesame_ros.reasoning import relations
from sesame_ros.reasoning.describing import picking_out, places_among
from sesame_ros.reasoning.evaluator import Check, Evaluator, Verdict
from sesame_ros.reasoning.things import Thing
from sesame_ros.reasoning.whereabouts import whereabouts

_MOST_OFFERS = 4


@dataclass
class Correction:
    """With a statement or without, the outcome's own sentence comes first."""

    statement: str = ""  # takes the place of "I see no ..."
    offer: Instance | None = None
    question: str = ""


def correct(referent: Referent, verdict: Verdict, evaluator: Evaluator, voice: Voice) -> Correction:
    plain = without_article(str(referent.looks))
    if verdict.weakest is Check.WHOLE and referent.whole and verdict.anchor:
        whole = correct(referent.whole, verdict.anchor, evaluator, voice)
        return Correction(whole.statement or voice.denies(str(referent.whole)))
    if verdict.weakest is Check.OTHER:
        return Correction(voice.denies(f"other {plain}"))
    is_counted = verdict.weakest is Check.RANK and referent.rank and referent.rank.index
    if (is_counted or verdict.weakest is Check.COUNT) and verdict.is_complete:
        count = counted(
            len(verdict.candidates), plain if plain.endswith(referent.noun) else referent.noun
        )
        where = "".join(f" {relation}" for relation in referent.relations)
        return Correction(f"I {voice.see} only {count}{where}.")
    if verdict.weakest is Check.LOOKS:
        return _instead(referent, evaluator)
    return _elsewhere(referent, verdict, evaluator, voice)


def _offered(thing: Thing, phrase: str, evaluator: Evaluator, noun: str) -> Instance | None:
    if evaluator.is_rejected(thing, noun) or not (way := picking_out(thing, [phrase], evaluator)):
        return None
    own = next(each for each in way[1].fitting if each.is_same(thing))
    return replace(own.instance, label=way[0], score=way[1].presence) if own.mask.any() else None


def _instead(referent: Referent, evaluator: Evaluator) -> Correction:
    """The model proposes. An offer must stand where the words put the thing, or it is idle."""
    offers = evaluator.finder.offers(Expression.of(referent.words))
    for phrase, thing in islice(offers, _MOST_OFFERS):
        if not _is_placed(thing, referent, evaluator):
            continue
        if offer := _offered(thing, phrase, evaluator, referent.noun):
            return Correction(offer=offer, question=f"Did you mean {offer.label}?")
    return Correction()


def _is_placed(thing: Thing, referent: Referent, evaluator: Evaluator) -> bool:
    for relation in referent.relations:
        anchor = evaluator.anchor(relation.anchor, referent.noun)
        marks = anchor.fitting if anchor.presence >= 0.5 else []
        if any(map(thing.is_same, marks)):
            return False
        is_testable = marks and relation.link not in (Role.BETWEEN, Role.NEAREST, Role.FARTHEST)
        if is_testable and max(relations.fit(relation.link, thing, it) for it in marks) < 0.3:
            return False
    return True


def _elsewhere(
    referent: Referent, verdict: Verdict, evaluator: Evaluator, voice: Voice
) -> Correction:
    """Such a thing is there, but not as the words say."""
    plain, relation, anchor = with_article(str(referent.looks)), verdict.relation, verdict.anchor
    candidates = [it for it in verdict.candidates if not evaluator.is_rejected(it, referent.noun)]
    if not candidates or verdict.weakest is Check.DENIED:
        return Correction()
    has_anchor = bool(anchor and anchor.presence >= 0.5 and anchor.shares)
    thing = candidates[0]
    if anchor and has_anchor:  # the one that comes closest
        thing = min(candidates, key=lambda it: relations.distance(it, anchor.things[0]))
    if not (offer := _offered(thing, plain, evaluator, referent.noun)):
        return Correction()
    if not relation or verdict.weakest is not Check.RELATION:
        [where] = places_among(thing, [thing], evaluator.finder) or [""]
        statement = f"The only {without_article(plain)} is {where.removeprefix('the {} ')}."
        return Correction(statement if where and len(candidates) == 1 else "", offer, "That one?")
    named = [(str(relation.anchor), it) for it in anchor.fitting] if anchor and has_anchor else []
    where = next(whereabouts(thing, evaluator, named, relation.link), "")
    subject = f"{'One' if len(candidates) > 1 else 'The'} {without_article(plain)}"
    verb = "are" if referent.looks.is_plural else "is"
    if verdict.presence >= evaluator.thresholds.absent_below or not where:
        is_missing = anchor and anchor.presence < evaluator.thresholds.absent_below
        statement = voice.denies(str(relation.anchor)) if is_missing else ""
        return Correction(statement, offer, f"Did you mean {offer.label}?")
    return Correction(f"{subject} {verb} {where}, not {relation}.", offer, "That one?")
