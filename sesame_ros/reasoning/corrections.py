"""What to say of a false premise: which part is false, and what is there instead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from sesame_ros.answer import Instance, Query
from sesame_ros.language.expression import Expression
from sesame_ros.language.parser import parse
from sesame_ros.language.referents import with_noun
from sesame_ros.language.request import Referent
from sesame_ros.language.speech import Voice, counted, with_article, without_article
from sesame_ros.reasoning import relations
from sesame_ros.reasoning.describing import colour_of, picking_out, places_among
from sesame_ros.reasoning.evaluator import Check, Evaluator, Verdict
from sesame_ros.reasoning.things import Thing
from sesame_ros.reasoning.whereabouts import whereabouts

_MOST_OFFERS = 4
_MOST_ALIKE = 2  # things that an offer's words fit, before it is a mere guess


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


def _offered(thing: Thing, phrases: list[str], evaluator: Evaluator, noun: str) -> Instance | None:
    if evaluator.is_rejected(thing, noun) or not (way := picking_out(thing, phrases, evaluator)):
        return None
    own = next(each for each in way[1].fitting if each.is_same(thing))
    return replace(own.instance, label=way[0], score=way[1].presence) if own.mask.any() else None


def _instead(referent: Referent, evaluator: Evaluator) -> Correction:
    """The model proposes a kind of thing. One that the other words do not single out is idle."""
    for phrase, proposed in islice(
        evaluator.finder.offers(Expression.of(referent.words)), _MOST_OFFERS
    ):
        offered = parse(Query(phrase, bare=True)).wanted[0]
        thing, phrases = proposed, [phrase]
        if (
            offered.noun
            and (referent.rank or referent.relations)
            and not evaluator.finder.reads_places
        ):
            kind = with_noun((), offered.noun)
            placed = evaluator.evaluate(replace(referent, looks=kind.looks))
            if placed.presence < 0.5 or len(placed.fitting) != 1:
                continue
            if not (thing := placed.fitting[0]).is_same(proposed):
                phrases = [
                    " ".join(f"the {colour_of(thing, evaluator.finder)} {offered.noun}".split())
                ]
        elif len(evaluator.evaluate(offered).fitting) > _MOST_ALIKE:
            continue
        if offer := _offered(thing, phrases, evaluator, referent.noun):
            return Correction(offer=offer, question=f"Did you mean {offer.label}?")
    return Correction()


def _elsewhere(
    referent: Referent, verdict: Verdict, evaluator: Evaluator, voice: Voice
) -> Correction:
    """Such a thing is there, but not as the words say."""
    plain, relation, anchor = with_article(str(referent.looks)), verdict.relation, verdict.anchor
    if verdict.weakest is Check.DENIED:
        return Correction()
    rest = tuple(each for each in referent.relations if each is not relation)
    is_related = verdict.weakest is Check.RELATION
    others = evaluator.wanted(
        replace(referent, relations=rest, rank=referent.rank if is_related else None)
    )
    candidates = others.fitting if others.presence >= 0.5 else []
    has_anchor = bool(anchor and anchor.presence >= 0.5 and anchor.shares)
    is_missing = relation and anchor and anchor.presence < evaluator.thresholds.absent_below
    denial = voice.denies(str(relation.anchor)) if relation and is_missing else ""
    if anchor and has_anchor:  # the one that comes closest
        candidates.sort(key=lambda it: relations.distance(it, anchor.things[0]))
    is_plain_which = len(candidates) == 1 or (candidates and has_anchor)
    if not is_plain_which or not (
        offer := _offered(candidates[0], [plain], evaluator, referent.noun)
    ):
        return Correction(denial)
    thing = candidates[0]
    if not relation or not is_related:
        [where] = places_among(thing, [thing], evaluator.finder) or [""]
        statement = f"The only {without_article(plain)} is {where.removeprefix('the {} ')}."
        return Correction(statement if where else "", offer, "That one?")
    named = [(str(relation.anchor), it) for it in anchor.fitting] if anchor and has_anchor else []
    where = next(whereabouts(thing, evaluator, named, relation.link), "")
    subject = f"{'One' if offer.label != plain else 'The'} {without_article(plain)}"
    verb = "are" if referent.looks.is_plural else "is"
    if verdict.presence >= evaluator.thresholds.absent_below or not where:
        return Correction(denial, offer, f"Did you mean {offer.label}?")
    return Correction(f"{subject} {verb} {where}, not {relation}.", offer, "That one?")
