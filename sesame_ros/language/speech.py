"""An answer as a sentence for the robot to speak."""

from __future__ import annotations

from sesame_ros.answer import Answer, Outcome
from sesame_ros.language.expression import DETERMINERS, Expression


def without_article(phrase: str) -> str:
    first, _, rest = phrase.partition(" ")
    return rest if first in DETERMINERS and rest else phrase


def with_article(phrase: str) -> str:
    return f"the {without_article(phrase)}"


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
