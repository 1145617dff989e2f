"""Where a thing really is, in words that name the things around it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from sesame_ros.language.speech import with_article
from sesame_ros.language.tags import Role
from sesame_ros.reasoning import relations
from sesame_ros.reasoning.describing import verdict_on
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.reasoning.things import Thing

_MOST_NEIGHBOURS = 2
_PLAINLY = 0.8  # a relation's fit, for the robot to state it
_LINKS = {
    Role.ON: "on",
    Role.UNDER: "under",
    Role.LEFT_OF: "to the left of",
    Role.RIGHT_OF: "to the right of",
    Role.IN_FRONT_OF: "in front of",
    Role.BEHIND: "behind",
    Role.ABOVE: "above",
    Role.NEAR: "next to",
}


def whereabouts(
    thing: Thing,
    evaluator: Evaluator,
    known: list[tuple[str, Thing]] | None = None,
    but_for: Role | None = None,
) -> Iterator[str]:
    """True phrases such as "on the oven": first what it rests on, then what it is beside."""
    known, said = known or [], [thing]

    def guessed(link: Role) -> Iterator[tuple[str, Thing]]:
        """The model's guesses, smallest first: the tray, before the table under it."""
        names = [it for it in evaluator.finder.names() if not any(map(it[1].is_same, said))]
        if link is Role.ON:
            names = [it for it in names if it[1].sides.prod() > thing.sides.prod()]
            names.sort(key=lambda it: it[1].sides.prod())
        else:
            names = [it for it in names if max(thing.share_in(it[1]), it[1].share_in(thing)) < 0.5]
            names.sort(key=lambda it: relations.distance(thing, it[1]))
        fitting = (it for it in names if relations.fit(link, thing, it[1]) >= _PLAINLY)
        for name, guess in islice(fitting, _MOST_NEIGHBOURS):
            verdict = verdict_on(f"the {name}", evaluator)
            if evaluator.is_sure(verdict) and any(map(guess.is_same, verdict.fitting)):
                yield name, guess

    for link, words in _LINKS.items():
        marks = (
            it
            for it in known
            if link is not but_for and relations.fit(link, thing, it[1]) >= _PLAINLY
        )
        mark = next(marks, None) or (
            next(guessed(link), None) if link in (Role.ON, Role.NEAR) else None
        )
        if mark and not any(map(mark[1].is_same, said)):
            said.append(mark[1])
            yield f"{words} {with_article(mark[0])}"
