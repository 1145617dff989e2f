"""Whole requests, scored by their kind: how many were right, and how many confidently wrong."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sesame_ros.data.samples import Sample
from sesame_ros.evaluation.predictions import Prediction
from sesame_ros.language.expression import COLOUR_OF, Expression
from sesame_ros.language.speech import CANNOT_TELL
from sesame_ros.language.text import NUMBERS

_SAME_WORD = {str(value): word for value, word in enumerate(NUMBERS, 1)} | COLOUR_OF


def verdict(sample: Sample, prediction: Prediction) -> str:
    """ "right", "wrong" or "unsure". An error is unsure: it claims nothing."""
    is_answered = prediction.says_found or (prediction.outcome == "REPLY" and prediction.box)
    if prediction.outcome == "ABSENT":
        return "wrong" if sample.present else "right"
    if not is_answered or prediction.reply.startswith(CANNOT_TELL):
        return "unsure"
    if sample.answer and sample.present:
        is_right = prediction.has_right_object and _agrees(prediction.reply, sample.answer)
        return "right" if is_right else "wrong"
    return "right" if prediction.has_right_object else "wrong"


def _agrees(reply: str, answer: str) -> bool:
    """A yes or no must come first. Of any other answer, the reply must have the last word."""
    said, meant = (
        [_SAME_WORD.get(it, it) for it in Expression.parse(t).words] for t in (reply, answer)
    )
    return said[:1] == meant[:1] if meant[:1] in (["yes"], ["no"]) else set(meant[-1:]) <= set(said)


def summarise(samples: Sequence[Sample], predictions: Sequence[Prediction]) -> dict[str, Any]:
    """For metrics.json. Nothing unless true requests have kinds too."""
    if not any(sample.kind for sample in samples if sample.present):
        return {}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sample, prediction in zip(samples, predictions, strict=True):
        for kind in (sample.kind or "unspecified", "all"):
            counts[kind][verdict(sample, prediction)] += 1
    return {
        "by_kind": {
            kind: {
                "requests": of.total(),
                "right": of["right"],
                "wrong": of["wrong"],
                "right_percent": round(100 * of["right"] / of.total(), 1),
                "wrong_percent": round(100 * of["wrong"] / of.total(), 1),
            }
            for kind, of in sorted(counts.items())
        }
    }
