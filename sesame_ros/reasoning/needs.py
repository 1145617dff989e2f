""" "Something to dry my hands": look for each thing that would serve, and give the best first."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.language.referents import with_noun
from sesame_ros.language.speech import indefinite, without_article
from sesame_ros.language.text import singular_of
from sesame_ros.language.vocabulary import shipped
from sesame_ros.reasoning.answers import Answerer, instances_of
from sesame_ros.reasoning.things import Thing

_EACH_LATER = 0.93  # a name's chance of serving, as a share of that of the one before it


def answer_need(need: str, names: Sequence[str], answerer: Answerer) -> Answer:
    """`names` would serve, the best first."""
    evaluator, see = answerer.evaluator, answerer.voice.see
    answer, guess = Answer(Outcome.ABSENT, expression=need), []
    kept: dict[Thing, Instance] = {}
    for rank, name in enumerate(dict.fromkeys(map(_plain, names))):
        verdict = evaluator.wanted(with_noun((), name))
        verdict.presence *= _EACH_LATER**rank
        answer.reasons += verdict.reasons
        things = [it for it in verdict.fitting if it.mask.any()] if verdict.presence >= 0.5 else []
        instances = instances_of(things, verdict, f"the {name}")
        if verdict.presence > answer.presence:
            answer.presence, guess = verdict.presence, instances[:1]
        if evaluator.is_sure(verdict):
            _add_new(kept, things, instances)
    if kept:
        answer.outcome, answer.instances = Outcome.FOUND, [*kept.values()]
        best = indefinite(without_article(answer.instances[0].label))
        answer.reply = answerer.voice.presents.format(best)
    elif answer.presence >= evaluator.thresholds.absent_below or not names:
        answer.outcome, answer.instances = Outcome.UNCERTAIN, guess
        answer.reply = f"I am not sure that I {see} anything that would serve."
    else:
        nothing, is_said = re.subn(r"^(?:something|anything)\b", "nothing", need)
        nothing = re.sub(r"\bmy\b", "your", re.sub(r"\b(?:i|me)\b", "you", nothing))
        answer.reply = f"I {see} {nothing if is_said else 'nothing that would serve'}."
    return answer


def _plain(name: str) -> str:
    """Any spoon will do for a "tea spoon". A name in the vocabulary is a kind of its own."""
    name = singular_of(name)
    return name if shipped().index(name) is not None else shipped().kin(name).head or name


def _add_new(kept: dict[Thing, Instance], things: list[Thing], instances: list[Instance]) -> None:
    for thing, instance in zip(things, instances, strict=True):
        if not any(map(thing.is_same, kept)):
            kept[thing] = instance
