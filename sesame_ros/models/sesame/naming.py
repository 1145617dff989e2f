"""How a SESAME is asked what would serve a need, and how it answers. Shared with training."""

from __future__ import annotations

from collections.abc import Sequence

from sesame_ros.models.needs.advisor import MOST_NAMES

MAX_NAMING_TOKENS = 16


def naming_question(need: str) -> str:
    return f"Request: {need}. Which object?"


def naming_answer(things: Sequence[str]) -> str:
    """After an article, pretraining has already made the right noun likely."""
    return f"The {', '.join(things[:MOST_NAMES])}."
