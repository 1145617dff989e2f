"""Several things in one answer: "the mug and the book", "the mugs", or two that fit "the mug"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.language.expression import Expression
from sesame_ros.language.speech import without_article
from sesame_ros.vision.masks import mask_containment

_WORST_FIRST = (Outcome.ERROR, Outcome.ABSENT, Outcome.UNCERTAIN, Outcome.AMBIGUOUS, Outcome.REPLY)


def distinct(instances: Sequence[Instance]) -> list[Instance]:
    """Without those that are mostly the same object as an earlier one."""
    kept: list[Instance] = []
    for instance in instances:
        if all(mask_containment(instance.mask, each.mask) <= 0.5 for each in kept):
            kept.append(instance)
    return kept


def sides_of(thing: str) -> list[str]:
    """Ways to ask for each of several such things. None if the words already say which."""
    expression = Expression.parse(thing)
    if expression.places or expression.subject.stop < len(expression.words):
        return []
    sides = ["on the left", "on the right", *["in the middle"] * expression.is_plural]
    return [f"the {without_article(thing)} {side}" for side in sides]


def with_sides(first: Instance, sides: Sequence[Instance]) -> list[Instance]:
    """`first` answers the words as they were said, and `sides` those of `sides_of`."""
    sides = distinct(sides)
    within = [side for side in sides if mask_containment(side.mask, first.mask) > 0.5]
    if len(sides) < 2 or not within:  # answers that do not agree are no evidence of a second
        return [first]
    return distinct([first, *sides]) if len(within) == 1 else sides  # or one mask held them all


def settle(answer: Answer) -> None:
    """Several instances are what a plural asks for, and otherwise a reason to ask back."""
    is_open = answer.outcome is Outcome.FOUND and len(answer.instances) > 1
    if is_open and not Expression.parse(answer.expression).is_plural:
        answer.outcome = Outcome.AMBIGUOUS


def combine(parts: Sequence[Answer]) -> Answer:
    """FOUND only if each was, with all their instances in the order asked.

    Otherwise it is the answer about the thing that is most amiss, and its reply covers the others
    too. It ends on that thing's question, so that "yes" has one meaning.
    """
    warnings = list(dict.fromkeys(warning for part in parts for warning in part.warnings))
    if amiss := [part for part in parts if part.outcome is not Outcome.FOUND]:
        worst = min(amiss, key=lambda part: _WORST_FIRST.index(part.outcome))
        if worst.outcome is Outcome.ERROR:
            return worst
        statements = [
            part.reply.partition(". ")[0].rstrip(".") for part in parts if part is not worst
        ]
        return replace(worst, reply=". ".join([*statements, worst.reply]), warnings=warnings)
    return Answer(
        Outcome.FOUND,
        min(part.presence for part in parts),
        " ".join(part.reply for part in parts),
        " and ".join(part.expression for part in parts),
        [instance for part in parts for instance in part.instances],
        warnings=warnings,
    )
