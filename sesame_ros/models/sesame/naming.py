"""How a SESAME is asked what would serve a need, and how it answers. Shared with training."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sesame_ros.models.lmm.generation import Generator, Prefix
from sesame_ros.models.needs.advisor import MOST_NAMES, listed_names

_MOST_TOKENS, _FORKS = 16, 3
_HORIZON = 2  # the article, and the first name's first token


@dataclass
class Names:
    all: list[str]  # the likeliest reply's, then the first of each other reply
    sure: list[str]  # the likeliest reply's, if it is likelier than all the others together


def naming_question(need: str) -> str:
    return f"Request: {need}. Which object?"


def naming_answer(things: Sequence[str]) -> str:
    """After an article, pretraining has already made the right noun likely."""
    return f"The {', '.join(things[:MOST_NAMES])}."


def name_what_serves(
    generator: Generator, prefix: Prefix, need: str, check: Callable[[], None]
) -> Names:
    question = generator.lmm.question_ids(naming_question(need))
    [replies] = generator.generate(
        prefix, [question], _MOST_TOKENS, _FORKS, check=check, horizon=_HORIZON
    )
    texts = ((generator.lmm.text(reply.ids), reply.finished) for reply in replies)
    best, *others = (listed_names(it if whole else it.rpartition(",")[0]) for it, whole in texts)
    guesses = [*best, *(names[0] for names in others if names)]
    return Names([*dict.fromkeys(guesses)], best if replies[0].probability >= 0.5 else [])
