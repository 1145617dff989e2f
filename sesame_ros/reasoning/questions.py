"""Questions that masks can answer. The premise is checked first, and a guess is never given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from sesame_ros.answer import Answer, Instance, Outcome, Reason
from sesame_ros.language import speech
from sesame_ros.language.request import Referent, Request
from sesame_ros.language.tags import Act
from sesame_ros.reasoning import relations
from sesame_ros.reasoning.answers import Answerer, instances_of
from sesame_ros.reasoning.describing import places_among, verdict_on
from sesame_ros.reasoning.evaluator import Verdict
from sesame_ros.reasoning.things import Thing
from sesame_ros.reasoning.whereabouts import whereabouts
from sesame_ros.vision.colours import colour_shares

_MOST_NAMES, _MOST_TOLD = 12, 3
_SURE_OF_A_GUESS = 0.8  # a name that the robot thought of itself needs more than one that was said
_PERHAPS = 0.22  # a share, above which about half of the things left uncounted were real
_HAS_COLOUR = 0.2  # share of a mask's pixels


def answer_question(request: Request, answerer: Answerer) -> Answer | None:
    """None if only a language model can answer it."""
    if request.act is Act.WHAT:
        return _what(request, answerer)
    if not request.wanted:
        return None
    referent, evaluator = request.wanted[0], answerer.evaluator
    if not (referent.noun or (referent.is_it and evaluator.meant)):
        return (
            None
            if request.act is Act.QUESTION
            else Answer(Outcome.REPLY, reply=speech.NOTHING_PENDING)
        )
    if request.act is Act.HOW_MANY:
        referent = replace(referent, is_plural=True)
    verdict = evaluator.evaluate(referent)
    if not evaluator.is_sure(verdict):
        answer = answerer.of(referent, verdict)
        is_no = request.act is Act.IS_THERE and answer.outcome is Outcome.ABSENT
        return answerer.finish(request, replace(answer, reply="No. " * is_no + answer.reply))
    if request.act not in _TELLERS:
        return None
    things = verdict.fitting
    answer = Answer(Outcome.REPLY, verdict.presence, "", str(referent), reasons=verdict.reasons)
    answer.instances = instances_of(things, verdict, str(referent))
    answer.reply = _TELLERS[request.act](request, verdict, answerer)
    return answerer.finish(request, answer)


def _subject(referent: Referent, things: Sequence[Thing]) -> str:
    if not referent.noun:
        return "they are" if things[1:] else "it is"
    name = speech.without_article(str(referent.looks))
    return "one is" if things[1:] else f"the {name} {'are' if referent.is_plural else 'is'}"


def _so_many(referent: Referent, verdict: Verdict) -> str:
    name = speech.without_article(str(referent.looks))
    name = name if name.endswith(referent.noun) else referent.noun
    where = "".join(f" {relation}" for relation in referent.relations)
    return (
        "at least " * (not verdict.is_complete) + speech.counted(len(verdict.fitting), name) + where
    )


def _is_there(request: Request, verdict: Verdict, answerer: Answerer) -> str:
    return f"Yes, I {answerer.voice.see} {_so_many(request.wanted[0], verdict)}."


def _how_many(request: Request, verdict: Verdict, answerer: Answerer) -> str:
    doubtful = (it for it, share in verdict.shares.items() if _PERHAPS <= share < 0.5)
    may_be_more = any(not any(map(it.repeats, verdict.fitting)) for it in doubtful)
    so_many = _so_many(request.wanted[0], verdict) + ", and perhaps more" * may_be_more
    return f"I {answerer.voice.see} {so_many}."


def _where(request: Request, verdict: Verdict, answerer: Answerer) -> str:
    things, evaluator = verdict.fitting, answerer.evaluator

    def where(thing: Thing) -> str:
        in_view = [
            it.removeprefix("the {} ") for it in places_among(thing, [thing], evaluator.finder)
        ]
        phrases = [*islice(whereabouts(thing, evaluator), 1 if things[1:] else 2)] or in_view
        if not phrases and thing.solid:
            return "at {:.1f}, {:.1f}, {:.1f} metres".format(*thing.solid.centre)
        return ", ".join(phrases) or "somewhere that I have no depth of"

    subject = _subject(request.wanted[0], things)
    return " ".join(speech.sentence(f"{subject} {where(it)}") for it in things[:_MOST_TOLD])


def _what_colour(request: Request, verdict: Verdict, answerer: Answerer) -> str:
    """The pixels propose a colour, and the model must agree."""
    referent, things, evaluator = request.wanted[0], verdict.fitting, answerer.evaluator

    def colour(thing: Thing) -> str:
        shares = Counter(colour_shares(evaluator.finder.pixels(thing), thing.mask))
        noun, chances = referent.noun or "thing", {}
        for name in (name for name, share in shares.most_common(3) if share >= _HAS_COLOUR):
            agreed = verdict_on(f"the {name} {noun}", evaluator)
            chances[name] = agreed.presence * agreed.share_of(thing)
            verdict.reasons.append(Reason(f"the {name} {noun}", chances[name], thing.bbox))
        return max(
            (it for it in chances if chances[it] >= 0.5), key=chances.__getitem__, default=""
        )

    colours, subject = [*map(colour, things[:_MOST_TOLD])], _subject(referent, things)
    sentences = (speech.sentence(f"{subject} {it}") for it in colours if it)
    return " ".join(sentences) or speech.CANNOT_TELL


def _whether(request: Request, verdict: Verdict, answerer: Answerer) -> str:
    assert request.claim
    evaluator, things = answerer.evaluator, verdict.fitting
    claimed = evaluator.evaluate(request.claim)
    verdict.reasons += [each for each in claimed.reasons if each not in verdict.reasons]
    chances = [claimed.presence * claimed.share_of(thing) for thing in things]
    outcomes = {evaluator.thresholds.outcome(chance) for chance in chances}
    if claimed.doubt or (Outcome.UNCERTAIN in outcomes and Outcome.FOUND not in outcomes):
        return speech.CANNOT_TELL
    if Outcome.FOUND not in outcomes:
        return "No."
    return (
        "Yes."
        if len(outcomes) == 1
        else f"Yes, some of the {len(things)} that I {answerer.voice.see}."
    )


def _what(request: Request, answerer: Answerer) -> Answer | None:
    """All that it is sure of; or of that, what stands so to the anchor."""
    evaluator, voice = answerer.evaluator, answerer.voice
    relation = next(iter(request.wanted[0].relations), None) if request.wanted else None
    marks: list[Thing] = []
    if relation:
        anchor = evaluator.anchor(relation.anchor, "thing")
        if not evaluator.is_sure(anchor):
            return answerer.of(relation.anchor, anchor)
        marks = anchor.fitting
    if not (guesses := evaluator.finder.names()):
        return None

    def is_there(thing: Thing) -> bool:
        return not relation or max(relations.fit(relation.link, thing, it) for it in marks) >= 0.7

    sure: list[tuple[Thing, Instance]] = []
    for name in islice(
        dict.fromkeys(name for name, thing in guesses if is_there(thing)), _MOST_NAMES
    ):
        verdict = verdict_on(f"the {name}", evaluator)
        if evaluator.is_sure(verdict) and verdict.presence >= _SURE_OF_A_GUESS:
            things = [*filter(is_there, verdict.fitting)]
            sure += zip(things, instances_of(things, verdict, f"the {name}"), strict=True)
    kept: list[tuple[Thing, Instance]] = []
    for thing, instance in sorted(sure, key=lambda each: -each[1].score):
        if not any(thing.is_same(other) for other, _ in kept):  # one object under two names
            kept.append((thing, instance))
    labels = Counter(instance.label for _, instance in kept)
    instances = [instance for label in labels for _, instance in kept if instance.label == label]
    names = [
        speech.counted(count, name) if count > 1 else speech.indefinite(name)
        for name, count in zip(map(speech.without_article, labels), labels.values(), strict=True)
    ]
    listed = speech.listed(names) or "nothing that I am sure of"
    reply = f"I {voice.see} {listed}{f' {relation}' if relation else ''}."
    reasons = [Reason(each.label, each.score, each.bbox) for each in instances]
    presence = min((each.score for each in instances), default=0.0)
    return Answer(Outcome.REPLY, presence, reply, instances=instances, reasons=reasons)


_TELLERS: dict[Act, Callable[[Request, Verdict, Answerer], str]] = {
    Act.IS_THERE: _is_there,
    Act.HOW_MANY: _how_many,
    Act.WHERE: _where,
    Act.WHAT_COLOUR: _what_colour,
    Act.WHETHER: _whether,
}
