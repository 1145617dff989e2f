"""The box projection, trained on alone from the finished LMM's states.

Those states are computed once and kept in memory, so an epoch costs about one joint step.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm, trange

from sesame_ros.language.prompts import WORDINGS
from sesame_ros.models.lmm.model import Lmm
from sesame_ros.models.sesame.projections import BoxProjection
from sesame_training.data.leaks import HeldOut
from sesame_training.frozen import FrozenFeatures
from sesame_training.mixture import usable_photos
from sesame_training.objective import pack, read_rows
from sesame_training.pointing import Truth, point_at
from sesame_training.recipe import Refit, SesameRecipe
from sesame_training.sources import Entry, read_source

PHOTOS_PER_STEP = 8


@dataclass
class Pointings:
    """The true questions about one photo."""

    image_states: torch.Tensor  # (cells, 2, width)
    states: torch.Tensor  # (n, width)
    corners: torch.Tensor  # (n, 4)


def true_entries(recipe: SesameRecipe, data: Path, held_out: HeldOut) -> dict[Path, list[Entry]]:
    by_photo = defaultdict(list)
    for source in recipe.refit.sources:
        for entries in read_source(source, data, recipe.seed):
            photos = usable_photos(source, entries, held_out)
            for entry in entries:
                if entry.present and entry.photo in photos:
                    by_photo[entry.photo].append(entry)
    return by_photo


def record(
    lmm: Lmm, frozen: FrozenFeatures, recipe: SesameRecipe, entries: dict[Path, list[Entry]]
) -> Iterator[Pointings]:
    for photo in tqdm(sorted(entries), "Reading", unit="photo", leave=False):
        rng = random.Random(f"{recipe.seed}/{photo.name}")
        exchanges = [entry.worded(WORDINGS[recipe.wording], rng) for entry in entries[photo]]
        row = pack(lmm, frozen.prompt(photo), exchanges, recipe.max_text_tokens)
        boxes = {k: box for k, each in row.segs if (box := Truth(photo, each).corners) is not None}
        if boxes:
            with torch.no_grad():
                [(predicting, image_states)] = read_rows(lmm, [row])
            corners = torch.cat(list(boxes.values())).to(lmm.device)
            yield Pointings(image_states, predicting[list(boxes)], corners)


def fit(projection: BoxProjection, photos: list[Pointings], refit: Refit, seed: int) -> None:
    torch.manual_seed(seed)
    starts = range(0, len(photos), PHOTOS_PER_STEP)
    optimiser = torch.optim.AdamW(projection.parameters(), weight_decay=refit.weight_decay)
    steps = max(refit.epochs * len(starts), 20)  # the schedule needs room to rise
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, refit.learning_rate, steps, pct_start=0.1
    )
    for layer in projection.train().modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = refit.dropout
    for _ in trange(refit.epochs, desc="Refitting", unit="epoch", leave=False):
        order = torch.randperm(len(photos)).tolist()
        for start in starts:
            losses = [
                point_at(projection, each.states, each.image_states, each.corners)[0]
                for each in (photos[index] for index in order[start : start + PHOTOS_PER_STEP])
            ]
            torch.cat(losses).mean().backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    projection.eval()
