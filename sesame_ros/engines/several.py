"""Getting several masks from a model that gives one for each phrase."""

from __future__ import annotations

from collections.abc import Sequence

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.language.expression import Expression
from sesame_ros.language.speech import without_article
from sesame_ros.vision.masks import mask_containment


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
    if any(role.is_place or role.is_link for role in expression.roles):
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
