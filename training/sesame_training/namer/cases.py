"""Labelled questions as cases for each scorer, gathered by the code that answers queries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from sesame_ros.answer import Query
from sesame_ros.engines.cascade.grounder import TrainedGrounder
from sesame_ros.language.parser import parse
from sesame_ros.language.request import Referent
from sesame_ros.models.namer.clues import ClueFinder, Clues
from sesame_ros.models.namer.layout import shared
from sesame_ros.models.namer.rivals import Rivals
from sesame_ros.models.namer.taught import TaughtObjects
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.appearance import crop
from sesame_ros.runtime.progress import Progress
from sesame_training.namer.things import Photo, Question

# Boxes were drawn by eye, so one between these is neither taught as right nor as wrong.
RIGHT, WRONG = 0.45, 0.25
# A detection set has few nouns, and a thing that it does not box may still be there.
UNCHECKED_WEIGHT = 0.25


@dataclass
class Case:
    """One question against some regions."""

    clues: Clues
    present: bool
    right: torch.Tensor  # (regions,) bool
    wrong: torch.Tensor  # (regions,) bool: known not to be it
    group: str
    text: str
    ceiling: float = 1.0  # what its noun's presence allows
    complete: bool = True  # every object that fits is marked
    weight: float = 1.0


def _referent(question: Question) -> Referent:
    return parse(Query(str(question.expression), bare=True)).wanted[0]


def noun_cases(clue_finder: ClueFinder, photo: Photo, view: View) -> Iterator[tuple[Case, Rivals]]:
    """One for each noun whose presence is known, and for the head of each that is there."""
    asked: dict[str, tuple[Question, bool]] = {}
    for question in sorted(photo.questions, key=lambda question: not question.complete):
        thing, is_part = question.expression.thing, _referent(question).whole
        if thing and question.noun_present is not None and not is_part:
            asked.setdefault(thing, (question, question.complete))
    for thing, (question, _) in list(asked.items()):
        head = clue_finder.names.vocabulary.kin(thing).head
        if head and question.noun_present and photo.describes:
            asked.setdefault(head, (question, False))
    for thing, (question, complete) in asked.items():
        noun = clue_finder.names.noun(thing, clue_finder.encoders)
        regions = clue_finder.candidates(view, noun)
        clues = clue_finder.clues(view, noun, regions, Progress().check)
        if photo.hides_detector:
            clues["is_detectable"] = torch.tensor(0.0)
        present, overlap = (
            bool(question.noun_present),
            question.marks.overlap(view.regions.boxes[regions]),
        )
        wrong = overlap < (WRONG * complete if present else 2)
        right = (overlap >= RIGHT) & present
        case = Case(clues, present, right, wrong, photo.group, thing, complete=complete)
        case.weight = 1.0 if photo.describes else UNCHECKED_WEIGHT
        yield case, Rivals.of(view, regions, clues)


def rightness_case(case: Case, rivals: Rivals, logits: torch.Tensor) -> Case:
    """A part of a marked object, or a group with it, is wrong even where others are unmarked."""
    is_known = (shared(rivals.boxes)[case.right] > 0.7).any(0) | case.complete
    wrong = is_known & ~case.right & case.present
    return replace(case, clues=rivals.clues(logits), wrong=wrong, weight=1.0)


def description_cases(grounder: TrainedGrounder, photo: Photo, view: View) -> Iterator[Case]:
    for question in photo.questions:
        expression = (referent := _referent(question)).looks
        is_the_evaluators = referent.denied or referent.whole or referent.rank or referent.relations
        if (is_the_evaluators and not question.present) or expression.says_only_the_noun:
            continue
        thing = expression.thing
        named = grounder.nouns.find(view, thing, Progress(), again=False) if thing else None
        if named and named.presence < 0.02:
            continue
        described = grounder.describer.describe(view, expression, named, Progress())
        overlap = question.marks.overlap(described.boxes)
        yield Case(
            described.clues,
            question.present,
            (overlap >= RIGHT) & question.present,
            overlap < (WRONG if question.present else 2),
            photo.group,
            str(expression),
            named.presence if named else 1.0,
        )


def among_its_kind(case: Case) -> Case:
    """Only regions that may be the noun count: the others are ruled out before this scorer."""
    is_kind = case.clues["unlike_noun"] + case.clues["unlike_noun_led"] > -1.5
    return replace(case, wrong=case.wrong & is_kind)


def at(case: Case, index: int) -> Case:
    """The case of one region."""
    clues = {name: each.expand(len(case.right))[[index]] for name, each in case.clues.items()}
    return replace(case, clues=clues, right=case.right[[index]], wrong=case.wrong[[index]])


def taught_cases(
    taught: TaughtObjects, photos: Sequence[Photo], views: Sequence[View]
) -> Iterator[Case]:
    """Each object is taught from one photo, and asked of the others that show or lack it."""
    for photo, view in zip(photos, views, strict=True):
        for name, marks in photo.objects.items():
            if not marks:
                continue
            examples = taught.learn([crop(view.image, marks.places[0])])
            for other, other_view in zip(photos, views, strict=True):
                if other is not photo and name in other.objects:
                    regions, clues = taught.clues(other_view, examples, Progress().check)
                    overlap = other.objects[name].overlap(other_view.regions.boxes[regions])
                    present = bool(other.objects[name])
                    yield Case(clues, present, overlap >= RIGHT, overlap < WRONG, name, name)
