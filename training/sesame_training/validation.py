"""Scores and sample overlays during training, from the engine that the node runs."""

from __future__ import annotations

import logging
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from sesame_ros.data import datasets
from sesame_ros.data.samples import Sample, by_photo
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame import Manner, SesameEngine
from sesame_ros.evaluation import controls
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.runtime.device import Runtime
from sesame_ros.vision.images import read_image
from sesame_ros.vision.overlay import draw_overlay
from sesame_training.calibration import fit_logistic
from sesame_training.data.recordings import recordings
from sesame_training.frozen import FrozenFeatures
from sesame_training.recipe import SesameRecipe
from sesame_training.sources import read_source

log = logging.getLogger(__name__)
OVERLAYS = 4
MIN_TO_CALIBRATE = 200
_MOST_HELD_OUT = 0.5  # of the photos, when whole videos overshoot the share that was asked for


def hold_out(recipe: SesameRecipe, data: Path) -> tuple[list[Sample], set[Path]]:
    """Queries to score, and the photos to keep from training: the same ones on every run.

    A video's frames go together, since a model that saw one has all but seen the next.
    """
    queries = dict(
        by_photo(
            entry.sample
            for source in recipe.mixture
            if source.weight and source.kind in ("semantic", "referring")
            for entries in read_source(source, data, recipe.seed)
            for entry in entries
            if entry.sample
        )
    )
    photos, samples, withheld = list(queries), list[Sample](), set[Path]()
    count, rng = int(recipe.validation.hold_out * len(photos)), random.Random(recipe.seed)
    groups = recordings(photos)
    left = Counter(name for photo in photos for name in _classes(queries[photo]))
    for photo in dict.fromkeys(rng.sample(photos, count) + rng.sample(photos, len(photos))):
        if len(withheld) >= count or len(samples) >= recipe.validation.limit:
            break
        group = groups[photo]
        shown = Counter(name for each in group for name in _classes(queries[each]))
        takes_a_class = len(group) > 1 and any(shown[name] == left[name] for name in shown)
        is_too_large = len(withheld) + len(group) > max(count, len(photos) * _MOST_HELD_OUT)
        if photo not in withheld and not takes_a_class and not is_too_large:
            withheld.update(group)
            left -= shown
            for each in group:
                samples += queries[each] if len(samples) < recipe.validation.limit else []
    if not withheld:
        log.warning(
            "There will be no scores: the %d photos are too few, or from too few videos, "
            "to hold any out",
            len(photos),
        )
    return samples, withheld


def _classes(samples: list[Sample]) -> set[str]:
    """Those that a photo shows. An expression, which is about its own photo, is none."""
    named = (each for each in samples if each.present and not each.true_expressions)
    return {each.text.removeprefix("the ") for each in named}


class Validator:
    def __init__(self, recipe: SesameRecipe, data: Path) -> None:
        wanted = recipe.validation
        self.manner = Manner(recipe.wording, recipe.max_reply_tokens)
        if recipe.wording == "brief":  # its first word says yes or no
            self.manner.horizon = 1
        self.split = "held-out photos" if wanted.hold_out else wanted.split
        self.samples: list[Sample] = []
        self.withheld: set[Path] = set()
        if wanted.limit and wanted.hold_out:
            self.samples, self.withheld = hold_out(recipe, data)
        elif wanted.limit:
            self.samples = datasets.load(data, wanted.datasets, wanted.split, wanted.limit)

    def run(
        self, model: Sesame, runtime: Runtime, frozen: FrozenFeatures, board: Any, step: int
    ) -> dict[str, float]:
        """Scores as the model stands, uncalibrated. Also refits `self.manner`'s calibration."""
        if not self.samples:
            return {}
        plain = replace(self.manner, presence_scale=1.0, presence_shift=0.0)
        engine = SesameEngine("training", runtime, model, plain)

        def scene_of(photo: Path) -> Scene:
            prefix = engine.generator.prefix(frozen.prompt(photo))
            cached = {"sam": frozen.sam(photo)} if isinstance(model.sam, Sam) else {}
            return Scene(read_image(photo), {"prefix": prefix, **cached})

        with torch.inference_mode():
            probe = controls.probe(engine, self.samples, scene_of)
            for index, sample in enumerate(self.samples[:: len(self.samples) // OVERLAYS + 1]):
                scene = scene_of(sample.photo)
                picture = draw_overlay(scene.image, engine.ask(scene, sample.query))
                board.add_image(f"validation/{index}", picture, step, dataformats="HWC")
        if len(self.samples) >= MIN_TO_CALIBRATE:
            truth = torch.tensor([sample.present for sample in self.samples])
            scale, shift = fit_logistic(torch.tensor(probe.log_odds)[:, None], truth)
            if scale > 0:
                self.manner = replace(plain, presence_scale=scale, presence_shift=shift)
        for name, value in probe.scores.items():
            board.add_scalar(f"validation/{name}", value, step)
        return probe.scores
