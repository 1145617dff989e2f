"""A SESAME meets a need in two ways: it is asked for the need, and for each thing that it names.

Either alone errs often. So presence rests on both, and the answer is sure only where they agree.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sesame_ros.answer import Answer, Outcome
from sesame_ros.language.speech import indefinite, without_article
from sesame_ros.models.sesame.naming import Names
from sesame_ros.reasoning.answers import Answerer
from sesame_ros.reasoning.needs import answer_need

_JUST_BELOW = 0.001


def weigh_need(
    need: str, presence: float, names: Names, in_view: Mapping[str, float], answerer: Answerer
) -> Answer:
    """`in_view` is the presence of each name. `presence` is the need's, from all the evidence."""
    thresholds = answerer.evaluator.thresholds
    seen = [name for name in names.all if in_view[name] >= thresholds.found_above]
    sure = [name for name in seen if name in names.sure]
    closest = sorted(names.all, key=in_view.__getitem__)[-1:]
    answer = answer_need(need, sure or seen[:1] or closest, answerer)
    is_a_guess = answer.outcome is Outcome.FOUND and not sure
    if answer.outcome is thresholds.outcome(presence) and not is_a_guess:
        return replace(answer, presence=presence)
    reply = f"I am not sure that I {answerer.voice.see} anything that would serve."
    if answer.outcome is Outcome.FOUND:
        thing = indefinite(without_article(answer.instances[0].label))
        reply = f"I {answerer.voice.see} {thing}, but I am not sure that it would serve."
    presence = min(max(presence, thresholds.absent_below), thresholds.found_above - _JUST_BELOW)
    guess = [replace(each, score=presence) for each in answer.instances[:1]]
    return replace(
        answer, outcome=Outcome.UNCERTAIN, presence=presence, reply=reply, instances=guess
    )
