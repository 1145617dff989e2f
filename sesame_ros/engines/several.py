"""One answer to a request for several things: "the mug and the book"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sesame_ros.answer import Answer, Outcome

_WORST_FIRST = (Outcome.ERROR, Outcome.ABSENT, Outcome.UNCERTAIN, Outcome.AMBIGUOUS, Outcome.REPLY)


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
