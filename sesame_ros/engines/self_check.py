"""A known true and a known false query on a sample photo, which any working model gets right."""

from __future__ import annotations

from collections.abc import Iterator

from sesame_ros.answer import Outcome
from sesame_ros.engines.base import Engine
from sesame_ros.errors import SesameError
from sesame_ros.vision.samples import COFFEE

_CUP = slice(15, 310), slice(165, 415)  # rows and columns in the photo


def known_answers(engine: Engine) -> Iterator[tuple[bool, str]]:
    """For each check, whether it passed, and what happened."""
    scene = engine.observe(COFFEE.read())
    for text, present in ((COFFEE.true[0], True), (COFFEE.false[0], False)):
        answer = engine.ask(scene, text)
        right = answer.outcome is not Outcome.ERROR and (answer.presence >= 0.5) == present
        finding = (
            f"{text!r} ({'there' if present else 'not there'}): {answer.outcome.name}, "
            f"presence {answer.presence:.2f}, {answer.latency:.1f} s: "
            f"{answer.reply or answer.error_msg!r}"
        )
        yield right, finding
        if present and right:
            on_cup = any(
                each.mask[_CUP].sum() > max(0.4 * each.mask.sum(), 0.1 * each.mask[_CUP].size)
                for each in answer.instances[:1]
            )
            yield on_cup, f"the mask is {'on' if on_cup else 'not on'} the cup"


def require_known_answers(engine: Engine) -> None:
    if failures := [finding for right, finding in known_answers(engine) if not right]:
        raise SesameError(
            f"it failed its self-check on a photo of a cup: {'; '.join(failures)}. "
            "Use the model small, or another precision or quantize"
        )
