"""An answer as a sentence for the robot to speak."""

from __future__ import annotations

from collections.abc import Sequence

from sesame_ros.answer import Answer, Outcome
from sesame_ros.language.expression import DETERMINERS, Expression

NO_REQUEST = "I heard nothing to look for. Tell me what to find."
NOTHING_PENDING = "I do not know what you are referring to. Tell me what to find."
NEVER_MIND = "All right, I will leave it."
WHAT_INSTEAD = "All right. What should I look for instead?"
HERE_THEY_ARE = "Here they are."


def without_article(phrase: str) -> str:
    first, _, rest = phrase.partition(" ")
    return rest if first in DETERMINERS and rest else phrase


def with_article(phrase: str) -> str:
    return f"the {without_article(phrase)}"


def lost(noun: str) -> str:
    return f"I have lost sight of that {noun}. Ask me to look again."


def which_one(answer: Answer, descriptions: Sequence[str]) -> str:
    """The reply to an AMBIGUOUS answer, given words for each of its instances, or for none."""
    if not descriptions:
        return spoken(answer)
    options = f"{', '.join(descriptions[:-1])}, or {descriptions[-1]}"
    return f"{spoken(answer).rpartition('. ')[0]}. {options.capitalize()}?"


def spoken(answer: Answer) -> str:
    thing, count = without_article(answer.expression), len(answer.instances)
    if answer.outcome is Outcome.FOUND:
        plural = Expression.parse(thing).is_plural
        return f"Here {'are' if plural else 'is'} the {thing}."
    if answer.outcome is Outcome.AMBIGUOUS:
        return f"I see {count} things that could be the {thing}. Which one do you mean?"
    opening = (
        f"I see no {thing}."
        if answer.outcome is Outcome.ABSENT
        else f"I am not sure that I see the {thing}."
    )
    offers = " or ".join(alternative.label for alternative in answer.alternatives)
    return f"{opening} Did you mean {offers}?" if offers else opening
