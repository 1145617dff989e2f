"""The last stage: the projection trains on alone, from the finished LMM's states.

Those states are computed once and kept in memory, so an epoch costs about one joint step.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from sesame_ros.language.prompts import WORDINGS
from sesame_ros.models.lmm.model import Lmm
from sesame_ros.models.sesame.projections import BoxProjection
from sesame_training.data.leaks import HeldOut
from sesame_training.epochs import run_epochs
from sesame_training.frozen import FrozenFeatures
from sesame_training.mixture import usable_photos
from sesame_training.objective import pack, read_rows
from sesame_training.pointing import Truth, point_at
from sesame_training.recipe import Refit, SesameRecipe
from sesame_training.sources import Entry, read_source

PHOTOS_PER_STEP = 8
_POINTING_KINDS = ("referring", "semantic", "box_expressions", "class_boxes", "requests")
Questions = dict[Path, list[Entry]]


def true_entries(recipe: SesameRecipe, data: Path, held_out: HeldOut, chooses: bool) -> Questions:
    """A projection that `chooses` must follow the LMM, so with no sources it takes the mixture's.

    Class names are asked only of photos that another source uses, if there is one.
    """
    mixed = [each for each in recipe.mixture if each.weight and each.kind in _POINTING_KINDS]
    sources = recipe.refit.sources or (mixed if chooses else [])
    questions: Questions = defaultdict(list)
    for source in sorted(sources, key=lambda each: each.kind == "class_boxes"):
        for entries in read_source(source, data, recipe.seed, every_object=chooses):
            photos = usable_photos(source, entries, held_out)
            if chooses and questions and source.kind == "class_boxes":
                photos &= questions.keys()
            true = [entry for entry in entries if entry.present and entry.photo in photos]
            for photo, group in _richest(true, recipe.refit.photos_per_source).items():
                questions[photo] += group
    return questions


def _richest(entries: list[Entry], most: int) -> Questions:
    """The `most` photos with the most different questions; all of them for 0."""
    groups: Questions = defaultdict(list)
    for entry in entries:
        groups[entry.photo].append(entry)
    if not most or all(entry.fitting for entry in entries):
        return groups
    ranked = sorted(groups, key=lambda photo: (-len({e.text for e in groups[photo]}), photo.name))
    return {photo: groups[photo] for photo in ranked[:most]}


@dataclass
class Pointings:
    """The true questions about one photo."""

    image_states: torch.Tensor  # (cells, 2, width)
    states: torch.Tensor  # (n, width)
    corners: torch.Tensor  # (n, 4)


def record(
    lmm: Lmm, frozen: FrozenFeatures, recipe: SesameRecipe, questions: Questions
) -> Iterator[Pointings]:
    for photo in tqdm(sorted(questions), "Reading", unit="photo", leave=False):
        rng = random.Random(f"{recipe.seed}/{photo.name}")
        exchanges = [entry.worded(WORDINGS[recipe.wording], rng) for entry in questions[photo]]
        row = pack(lmm, frozen.prompt(photo), exchanges, recipe.max_text_tokens)
        boxes = {k: box for k, each in row.segs if (box := Truth(photo, each).corners) is not None}
        if boxes:
            with torch.no_grad():
                [(predicting, image_states)] = read_rows(lmm, [row])
            corners = torch.cat(list(boxes.values())).to(lmm.device)
            yield Pointings(image_states, predicting[list(boxes)], corners)


def fit(projection: BoxProjection, photos: list[Pointings], refit: Refit) -> None:
    def loss(batch: list[Pointings]) -> torch.Tensor:
        losses = [point_at(projection, p.states, p.image_states, p.corners)[0] for p in batch]
        return torch.cat(losses).mean()

    projection.cells[0].p = refit.dropout  # type: ignore[assignment]
    settings = refit.epochs, PHOTOS_PER_STEP, refit.learning_rate, refit.weight_decay
    run_epochs("Refitting", projection, photos, loss, *settings)
