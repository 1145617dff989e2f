"""The training loop, for one process or many under accelerate."""

from __future__ import annotations

import json
import logging
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from sesame_ros.errors import DataError, SesameError
from sesame_ros.models.sesame.choice import ChoiceProjection
from sesame_ros.models.sesame.projections import BoxProjection
from sesame_ros.models.sesame.trained import MANIFEST
from sesame_ros.runtime.device import Runtime, reuse_freed_memory
from sesame_ros.runtime.files import write_text
from sesame_ros.runtime.hub import read_json
from sesame_training import checkpoint, choosing, refit
from sesame_training.cache import TensorCache
from sesame_training.frozen import FrozenFeatures
from sesame_training.mixture import Mixture
from sesame_training.objective import Objective
from sesame_training.own_answers import own_answers
from sesame_training.recipe import SesameRecipe
from sesame_training.student import Student
from sesame_training.validation import Validator

log = logging.getLogger(__name__)
_BEFORE = "scores-before.json"  # a file, so that a resumed run can still compare
_PATIENCE = timedelta(hours=2)  # the other processes wait while the first validates


def learning_rate(recipe: SesameRecipe, step: int) -> float:
    """Up in a line, then down in a line. A short run shortens the warm-up."""
    warmup = max(min(recipe.warmup_steps, recipe.steps // 2), 1)
    rising, falling = (step + 1) / warmup, (recipe.steps - step) / max(recipe.steps - warmup, 1)
    return recipe.learning_rate * min(rising, falling, 1.0)


class Run:
    def __init__(
        self, recipe: SesameRecipe, data: Path, out: Path, cache: Path, device: str
    ) -> None:
        if (out / MANIFEST).exists() and not (out / checkpoint.NAME).exists():
            raise DataError(f"{out} holds a finished model: choose another --out")
        self.recipe, self.out = recipe, out
        chosen = Runtime.choose(device).device
        self.accelerator = accelerator = Accelerator(
            device_placement=False,
            cpu=chosen.type == "cpu",
            kwargs_handlers=[InitProcessGroupKwargs(timeout=_PATIENCE)],
        )
        self.validator = Validator(recipe, data)
        reuse_freed_memory()
        if chosen.type == "cuda" and accelerator.num_processes > 1:
            if chosen.index is not None:
                raise SesameError(
                    f"accelerate gives each process a GPU: leave out --device {device}"
                )
            chosen = accelerator.device
        self.runtime = Runtime.choose(str(chosen), recipe.precision)
        if self.runtime.dtype == torch.float16:
            raise SesameError("this GPU has no bfloat16: set precision to float32")
        self.student = student = Student(recipe, self.runtime)
        self.validator.manner.names_needs = student.names_needs
        producer = f"{student.base} {self.runtime}"
        self.frozen = FrozenFeatures(
            student.model, cache if recipe.cache_features else None, producer
        )
        answers = TensorCache(cache, f"answers {recipe.base} {self.runtime}")
        with accelerator.main_process_first():
            ask = partial(own_answers, student.model.lmm, self.frozen, answers)
            self.mixture = Mixture(recipe, data, ask, self.validator.withheld)
        # Read now, so that bad data fails early.
        chooses = student.base.projection == "choice"
        self.to_refit = refit.true_entries(recipe, data, self.mixture.held_out, chooses)
        self.optimiser = student.optimiser()
        self.first_step = checkpoint.restore(out, recipe, student, self.optimiser)
        self.objective = accelerator.prepare(Objective(student.model, self.frozen, recipe))

    def step(self, step: int) -> dict[str, float]:
        recipe, accelerator = self.recipe, self.accelerator
        self.student.learning(True)
        losses = defaultdict(list)
        for part in range(recipe.accumulation):
            number = (step * recipe.accumulation + part) * accelerator.num_processes
            number += accelerator.process_index
            torch.manual_seed(recipe.seed * 2**32 + number)  # dropout, too, is the same on resume
            items = [self.mixture.draw(number * recipe.batch + k) for k in range(recipe.batch)]
            last = part == recipe.accumulation - 1
            with nullcontext() if last else accelerator.no_sync(self.objective):
                loss, terms = self.objective(items)
                accelerator.backward(loss / recipe.accumulation)
            for name, value in terms.items():
                losses[name].append(value)
        norm = torch.nn.utils.clip_grad_norm_(self.student.parameters.values(), 1.0)
        if not norm.isfinite():
            raise SesameError(f"the gradient is not finite at step {step + 1}: lower learning_rate")
        for group in self.optimiser.param_groups:
            group["lr"] = group["rate"] * learning_rate(recipe, step)
        self.optimiser.step()
        self.optimiser.zero_grad()
        return {name: mean(values) for name, values in losses.items()}

    def train(self) -> None:
        recipe, is_main = self.recipe, self.accelerator.is_main_process
        self.out.mkdir(parents=True, exist_ok=True)
        board = (
            SummaryWriter(self.out / "logs", purge_step=self.first_step + 1) if is_main else None
        )
        if board and recipe.validation.hold_out and not self.first_step:
            write_text(self.out / _BEFORE, json.dumps(self._validate(board, 0)))
        steps = range(self.first_step, recipe.steps)
        with tqdm(
            steps, "Training", recipe.steps, initial=self.first_step, disable=not is_main
        ) as bar:
            for step in bar:
                losses, done = self.step(step), step + 1
                if board:
                    bar.set_postfix(losses, refresh=False)
                    for name, value in {**losses, "rate": learning_rate(recipe, step)}.items():
                        board.add_scalar(f"training/{name}", value, done)
                    if done % recipe.checkpoint_every == 0 or done == recipe.steps:
                        checkpoint.save(self.out, done, recipe, self.student, self.optimiser)
                    if done % recipe.validation.every == 0 and done < recipe.steps:
                        self._validate(board, done)
        if board:
            self._finish(board)
        self.accelerator.wait_for_everyone()
        self.accelerator.end_training()

    def _validate(self, board: Any, step: int) -> dict[str, float]:
        self.student.learning(False)
        scores = self.validator.run(self.student.model, self.runtime, self.frozen, board, step)
        if scores:
            log.info("Step %d, on %s: %s", step, self.validator.split, scores)
        return scores

    def _refit(self) -> None:
        projection, wanted = self.student.model.projection, self.recipe.refit
        reading = self.student.model.lmm, self.frozen, self.recipe, self.to_refit
        self.student.learning(False)
        torch.manual_seed(self.recipe.seed)
        if wanted.sources and wanted.epochs and isinstance(projection, BoxProjection):
            refit.fit(projection, list(refit.record(*reading)), wanted)
        if isinstance(projection, ChoiceProjection):
            lessons = list(choosing.read_lessons(*reading))
            choosing.fit_chooser(
                projection.chooser, lessons, wanted.choice_epochs, wanted.learning_rate
            )

    def _finish(self, board: Any) -> None:
        model = self.student.model
        self._refit()
        # Score the weights as they will be stored.
        model.load_state_dict(self.student.heads(), strict=False)
        scores = self._validate(board, self.recipe.steps)
        self.student.save(
            self.out,
            manner=asdict(self.validator.manner),
            recipe=asdict(self.recipe),
            scores={self.validator.split: scores},
        )
        board.close()
        if scores and (self.out / _BEFORE).exists():
            self._compare(read_json(self.out / _BEFORE), scores)

    def _compare(self, before: dict[str, float], after: dict[str, float]) -> None:
        photos, queries = len(self.validator.withheld), len(self.validator.samples)
        print(f"{f'{photos} held-out photos, {queries} queries':36}{'before':>8}{'after':>8}")
        for name in filter(before.__contains__, after):
            print(f"{name:36}{before[name]:8.1f}{after[name]:8.1f}")
