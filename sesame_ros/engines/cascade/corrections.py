"""Corrections for finder.py: a false expression repaired against the object probably meant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from sesame_ros.engines.base import Scene
from sesame_ros.language.expression import COLOUR_OF, COLOURS, Expression
from sesame_ros.models.regions.encoders import Regions
from sesame_ros.runtime.progress import Progress

if TYPE_CHECKING:
    from sesame_ros.engines.cascade.finder import Finder, Finding

MIN_INTENDED = 0.25
MIN_RELATED = 0.86  # closeness of two nouns, when nothing else ties the query to the object
MAX_CHECKS = 3


@dataclass
class Correction:
    phrase: str
    presence: float
    region: int


def correct(
    finder: Finder, scene: Scene, denied: Finding, min_presence: float, progress: Progress
) -> Correction | None:
    """A phrase is offered only if a query for it would find that same object."""
    if denied.intended.max() < MIN_INTENDED:
        return None
    region = denied.regions[int(denied.intended.argmax())]
    repairs = _repairs(finder, scene, denied.expression, region, progress)
    phrases = [each for each in dict.fromkeys(repairs) if each != _bare(denied.expression)]
    fitting = None
    for phrase in phrases[:MAX_CHECKS]:
        finding = finder.find(scene, Expression.parse(f"the {phrase}"), progress)
        matches = [finding.regions[index] for index in finding.matches()]
        if finding.presence >= min_presence and region in matches:
            correction = Correction(f"the {phrase}", finding.presence, region)
            if matches == [region]:
                return correction
            fitting = fitting or correction  # true, but of other objects too
    return fitting


def _bare(expression: Expression) -> str:
    words = expression.words
    return " ".join(words[1:] if words[0] in ("the", "a", "an") else words)


def _repairs(
    finder: Finder, scene: Scene, asked: Expression, region: int, progress: Progress
) -> Iterator[str]:
    """Descriptions of the region, those closest to the user's words first."""
    frame, noun = finder.frame(scene, progress), asked.noun
    plain = finder.find(scene, Expression.parse(noun), progress)
    same_kind = plain.presence >= 0.5 and plain.fit_of(region) >= 0.25
    if not same_kind and not (noun := _other_noun(finder, frame, asked, region)):
        return
    colours = [index for index, word in enumerate(asked.words) if word in COLOUR_OF]
    colours = [index for index in colours if asked.words[index] != asked.noun]  # the fruit
    if colours:
        colour = _colour(finder, frame, region)
        if same_kind and len(colours) == 1 and colour != COLOUR_OF[asked.words[colours[0]]]:
            yield _bare(asked.replace(range(colours[0], colours[0] + 1), colour))
        elif noun != "person" and colours[0] in asked.subject:
            yield f"{colour} {noun}"
    located = f"{noun} {_place(frame.boxes[region])}"
    yield from (located, noun) if asked.places else (noun, located)


def _other_noun(finder: Finder, frame: Regions, asked: Expression, region: int) -> str:
    """The detector's name for the region, if it could be mistaken for what was asked."""
    if region >= len(frame.detections.boxes):
        return ""
    label = int(frame.detections.classes[region].argmax())
    encoders = finder.encoders
    related = encoders.open_text([asked.noun])[0] @ encoders.label_vectors[label] >= MIN_RELATED
    says_more = bool(asked.places) or asked.subject.stop < len(asked.words)
    return encoders.detector.labels[label] if related or says_more else ""


def _colour(finder: Finder, frame: Regions, region: int) -> str:
    crop, shares = frame.looks[region]
    named = finder.encoders.appearance_text(COLOURS) @ (crop - finder.matcher.lexicon.mean_crop)
    return COLOURS[int((40 * named + 2 * shares.mean(0)).argmax())]


def _place(box: torch.Tensor) -> str:
    across = float(box[0] + box[2]) / 2
    return "on the left" if across < 0.4 else "on the right" if across > 0.6 else "in the middle"
