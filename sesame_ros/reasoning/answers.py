"""From a Request to an Answer, for one frame, a conversation or the memory alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.language import speech
from sesame_ros.language.referents import with_noun
from sesame_ros.language.request import Referent, Relation, Request
from sesame_ros.language.speech import Voice
from sesame_ros.language.tags import Act
from sesame_ros.reasoning.corrections import correct
from sesame_ros.reasoning.describing import descriptions
from sesame_ros.reasoning.evaluator import Evaluator, Verdict
from sesame_ros.reasoning.things import Thing
from sesame_ros.vision.free_space import RELATIONS, empty_spot

_WORST_FIRST = (Outcome.ABSENT, Outcome.UNCERTAIN, Outcome.AMBIGUOUS, Outcome.REPLY)
_PRONOUNS = "it", "them", "they", "that", "this"
_REPLIES = {Act.REFUSAL: speech.NEVER_MIND, Act.NOTHING: speech.NO_REQUEST}


def needs_no_look(request: Request) -> Answer | None:
    """The reply to words that ask for nothing that a frame could show."""
    if request.unparsed:
        return Answer(Outcome.REPLY, reply=f"I did not understand {request.unparsed}.")
    if request.act in (*_REPLIES, Act.YES, Act.NO, Act.ANY, Act.WHY):
        return Answer(Outcome.REPLY, reply=_REPLIES.get(request.act, speech.NOTHING_PENDING))
    return None


class Answerer:
    def __init__(self, evaluator: Evaluator, voice: Voice | None = None) -> None:
        self.evaluator, self.voice = evaluator, voice or Voice()

    def request(self, request: Request) -> Answer:
        """For a request to find something."""
        return self.finish(request, self._things(request))

    def finish(self, request: Request, answer: Answer) -> Answer:
        """Add what the request says beyond the thing: where it goes, and what cannot be checked."""
        if request.destination and answer.outcome is not Outcome.REPLY:
            anchor, answer.relation = request.destination.anchor, request.destination.name
            answer.destination = there = self.thing(anchor, is_wanted=False)
            answer.reasons = [*answer.reasons, *there.reasons]
            if there.outcome is not Outcome.FOUND:
                answer.reply = speech.with_remark(answer.reply, _as_statement(there))
        answer.grip = request.grip or None
        if request.unchecked:
            phrases = speech.listed([f'"{words}"' for words in request.unchecked], " or")
            answer.reply = speech.with_remark(answer.reply, f"I cannot check {phrases}.")
            answer.warnings.append(f"not checked: {', '.join(request.unchecked)}")
        return answer

    def _things(self, request: Request) -> Answer:
        if not request.condition:
            parts = [*map(self.thing, request.wanted)]
            last = parts[-1]
            if request.instead and last.presence < 0.5:  # "an apple or an orange"
                parts[-1] = _either(last, self.thing(request.instead))
            return combine(parts)
        condition = request.condition
        if not condition.noun:  # "bring the mug if it is empty"
            condition = with_noun(condition.words, request.wanted[0].noun)
        verdict = self.evaluator.evaluate(condition)
        outcome = self.evaluator.outcome(verdict)
        if outcome is Outcome.UNCERTAIN:
            reply = f"{self.voice.doubts(str(condition))} So I cannot tell what you want."
            answer = Answer(outcome, 0.5, reply, request.expression)
        else:
            is_there = outcome is Outcome.FOUND
            premise = f"I {self.voice.see} {speech.with_article(str(condition))}."
            premise = premise if is_there else self.voice.denies(str(condition))
            chosen = request.wanted if is_there != request.is_unless else [request.instead]
            parts = [self.thing(each) for each in chosen if each]
            answer = combine(parts) if parts else Answer(Outcome.REPLY, reply=speech.NEVER_MIND)
            answer.reply = f"{premise} {answer.reply}"
        answer.reasons = [*verdict.reasons, *answer.reasons]
        return answer

    def thing(self, referent: Referent, is_wanted: bool = True) -> Answer:
        if referent.is_spot and referent.relations:
            return self._spot(referent, referent.relations[0])
        if not referent.looks.words or not (referent.noun or referent.looks.known_roles is None):
            return Answer(Outcome.REPLY, reply=speech.NOTHING_PENDING)
        evaluate = self.evaluator.wanted if is_wanted else self.evaluator.evaluate
        return self.of(referent, evaluate(referent))

    def _spot(self, referent: Referent, relation: Relation) -> Answer:
        """ "An empty spot on the desk": the roomiest that is free, level and seen."""
        words, verdict = str(referent), self.evaluator.evaluate(relation.anchor)
        answer = self.of(relation.anchor, verdict)
        if answer.outcome is not Outcome.FOUND:
            return answer
        anchor = verdict.things[0]
        answer = replace(answer, expression=words, instances=[], outcome=Outcome.UNCERTAIN)
        if not anchor.depth or relation.name not in RELATIONS:
            return replace(answer, presence=0.5, reply="I need depth to tell which part is free.")
        if (mask := empty_spot(anchor.depth, anchor.mask, relation.name)) is None:
            return replace(
                answer, outcome=Outcome.ABSENT, presence=0.0, reply=self.voice.denies(words)
            )
        spot, reply = Instance(words, answer.presence, mask), self.voice.finds(words, False)
        return replace(answer, outcome=Outcome.FOUND, instances=[spot], reply=reply)

    def of(self, referent: Referent, verdict: Verdict) -> Answer:
        words, voice, outcome = str(referent), self.voice, self.evaluator.outcome(verdict)
        answer = Answer(outcome, verdict.presence, expression=words, reasons=[*verdict.reasons])
        answer.warnings += filter(None, [verdict.doubt])
        things: list[Thing] = []
        if outcome is Outcome.FOUND:
            things = [thing for thing in verdict.fitting if thing.mask.any()][: referent.count]
        elif verdict.presence >= self.evaluator.thresholds.absent_below:
            things = [thing for thing in verdict.things[:1] if thing.mask.any()]
        answer.instances = instances_of(things, verdict, words)
        if outcome is Outcome.FOUND and len(things) > 1 and not referent.is_plural:
            options = descriptions(things, referent.noun, self.evaluator.finder)
            answer.outcome = Outcome.AMBIGUOUS
            answer.reply = voice.asks_which(words, len(things), options)
        elif outcome is Outcome.FOUND and things:
            answer.reply = voice.finds(words, referent.is_plural)
        elif outcome is Outcome.ABSENT:
            answer.reply = verdict.denial or voice.denies(words)
        else:
            answer.outcome, answer.reply = Outcome.UNCERTAIN, voice.doubts(words)
        if verdict.presence < 0.5 and not verdict.denial:
            correction = correct(referent, verdict, self.evaluator, voice)
            statement = correction.statement if answer.outcome is Outcome.ABSENT else ""
            answer.alternatives = [correction.offer] if correction.offer else []
            question = correction.question
            if correction.offer and not statement:
                question = f"Did you mean {correction.offer.label}?"
            answer.reply = f"{statement or answer.reply} {question}".strip()
        return answer


def instances_of(things: Sequence[Thing], verdict: Verdict, label: str) -> list[Instance]:
    return [
        replace(
            thing.instance,
            label=thing.instance.label if label in _PRONOUNS else label,
            score=verdict.presence * min(verdict.shares[thing], verdict.rightness),
        )
        for thing in things
    ]


def _as_statement(answer: Answer) -> str:
    """Its reply with no question, since "yes" must not be taken for an answer to this one."""
    statement = (
        answer.reply.rpartition(". ")[0] + "." if answer.reply.endswith("?") else answer.reply
    )
    instead = [f" There is {offer.label}." for offer in answer.alternatives]
    return statement + "".join(instead)


def _either(first: Answer, second: Answer) -> Answer:
    reasons = [*first.reasons, *second.reasons]
    if second.presence >= 0.5:
        return replace(second, reasons=reasons)
    worse, better = sorted((second, first), key=lambda answer: answer.presence >= 0.3)
    better, worse = (
        (better, worse) if better.alternatives or not worse.alternatives else (worse, better)
    )
    outcome = (
        Outcome.UNCERTAIN
        if Outcome.UNCERTAIN in (first.outcome, second.outcome)
        else Outcome.ABSENT
    )
    reply = speech.with_remark(better.reply, f"{worse.reply.partition('. ')[0].rstrip('.')}.")
    return replace(better, outcome=outcome, reply=reply, reasons=reasons)


def combine(parts: Sequence[Answer]) -> Answer:
    """FOUND only if each was, with all their instances in the order asked.

    Otherwise it is the answer about the thing that is most amiss, and its reply covers the others
    too. It ends on that thing's question, so that "yes" has one meaning.
    """
    if len(parts) == 1:
        return parts[0]
    warnings = list(dict.fromkeys(warning for part in parts for warning in part.warnings))
    reasons = [reason for part in parts for reason in part.reasons]
    if amiss := [part for part in parts if part.outcome is not Outcome.FOUND]:
        worst = min(amiss, key=lambda part: _WORST_FIRST.index(part.outcome))
        others = [part.reply.partition(". ")[0].rstrip(".") for part in parts if part is not worst]
        reply = ". ".join([*others, worst.reply])
        return replace(worst, reply=reply, warnings=warnings, reasons=reasons)
    return Answer(
        Outcome.FOUND,
        min(part.presence for part in parts),
        " ".join(part.reply for part in parts),
        " and ".join(part.expression for part in parts),
        [instance for part in parts for instance in part.instances],
        warnings=warnings,
        reasons=reasons,
    )
