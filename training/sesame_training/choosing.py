"""What the chooser is taught: an equal share of its belief for each object that fits the words."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch.nn import functional
from torchvision.ops import box_iou
from tqdm import tqdm

from sesame_ros.language.prompts import WORDINGS
from sesame_ros.models.lmm.generation import Generator
from sesame_ros.models.lmm.model import Lmm
from sesame_ros.models.sesame.chooser import Candidates, Chooser, coverage
from sesame_ros.models.sesame.cues import Cues, read_cues
from sesame_training.epochs import run_epochs
from sesame_training.frozen import FrozenFeatures
from sesame_training.pointing import corners_in
from sesame_training.recipe import SesameRecipe
from sesame_training.refit import Questions
from sesame_training.sources import Entry

_PHOTOS_PER_STEP = 4
_LEAST_IOU = 0.3  # of the best candidate; an object with less teaches no choice


@dataclass
class Lesson:
    """The true questions about one photo."""

    cues: Cues
    candidates: Candidates
    fitting: list[torch.Tensor]  # for each question, the corners (objects, 4) of what it means


def read_lessons(
    lmm: Lmm, frozen: FrozenFeatures, recipe: SesameRecipe, questions: Questions
) -> Iterator[Lesson]:
    generator, wording = Generator(lmm), WORDINGS[recipe.wording]
    for photo in tqdm(sorted(questions), "Reading", unit="photo", leave=False):
        meant: dict[str, dict[tuple[float, ...], Entry]] = {}  # the same words for two mean either
        for entry in questions[photo]:
            for box in filter(lambda box: min(box[2:]) > 0, entry.boxes):
                meant.setdefault(entry.text, {})[tuple(box)] = entry
        if not meant or not len((candidates := frozen.candidates(photo)).boxes):
            continue
        rng, exchanges = random.Random(f"{recipe.seed}/{photo.name}"), []
        for entries in meant.values():
            [(question, pieces)] = next(iter(entries.values())).worded(wording, rng).turns
            reply = lmm.answer_ids(pieces)
            exchanges.append((lmm.question_ids(question), reply[: reply.index(lmm.seg_id)]))
        with torch.no_grad():
            cues = read_cues(generator, generator.prefix(frozen.prompt(photo)), exchanges, wording)
        cues.gaze = cues.gaze.half()
        fitting = [corners_in(photo, list(boxes)).to(lmm.device) for boxes in meant.values()]
        yield Lesson(cues, candidates, fitting)


def choice_losses(chooser: Chooser, lesson: Lesson) -> torch.Tensor:
    """(questions,). One of the chooser's maps is also taught where the object is, cell by cell."""
    candidates = lesson.candidates
    logits, heat = chooser(lesson.cues, candidates)
    objects = torch.cat(lesson.fitting)
    shares = torch.block_diag(*(objects.new_ones(1, len(f)) / len(f) for f in lesson.fitting))
    overlaps = box_iou(objects, candidates.boxes).nan_to_num()
    wanted = (10 * overlaps).softmax(1) * (overlaps.amax(1, keepdim=True) >= _LEAST_IOU)
    cells = functional.normalize(coverage(objects, heat.shape[1]), p=1, dim=1)
    missed = (shares @ wanted * logits.log_softmax(1)).sum(1)
    return -missed - (shares @ cells * heat.log_softmax(1)).sum(1)


def fit_chooser(chooser: Chooser, lessons: Sequence[Lesson], epochs: int, rate: float) -> None:
    def loss(batch: list[Lesson]) -> torch.Tensor:
        return torch.cat([choice_losses(chooser, lesson) for lesson in batch]).mean()

    run_epochs("Choosing", chooser, lessons, loss, epochs, _PHOTOS_PER_STEP, rate, 0.1)
