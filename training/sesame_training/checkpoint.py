"""The state of a run, replaced in one step so that a kill never leaves half of it."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from sesame_ros.errors import DataError
from sesame_ros.migrations.checkpoint import upgrade
from sesame_ros.runtime.checkpoints import check_tensors, check_version, open_shard
from sesame_ros.runtime.files import replacing
from sesame_training.recipe import SesameRecipe
from sesame_training.student import Student

FORMAT_VERSION = 1
NAME = "checkpoint.pt"
_FREE_TO_CHANGE = ("steps", "checkpoint_every", "refit", "validation", "gradient_checkpointing")


def _precision(student: Student) -> str:
    return str(student.runtime).partition(", ")[2]


def save(out: Path, step: int, recipe: SesameRecipe, student: Student, optimiser: Any) -> None:
    state = {
        "format_version": FORMAT_VERSION,
        "step": step,
        "recipe": asdict(recipe),
        "precision": _precision(student),
        "parameters": {name: each.detach() for name, each in student.parameters.items()},
        "optimiser": optimiser.state_dict(),
    }
    with replacing(out / NAME) as partial, partial.open("wb") as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch's own words hide the cause, such as a full disk
            raise DataError(f"cannot write {out / NAME}: {error.__context__ or error}") from error


def restore(out: Path, recipe: SesameRecipe, student: Student, optimiser: Any) -> int:
    """The number of steps already taken."""
    if not (path := out / NAME).exists():
        return 0
    state: dict[str, Any] = open_shard(path)
    check_version(path, state.get("format_version"), FORMAT_VERSION)
    state = upgrade(state, now := asdict(recipe), _precision(student))
    if (began := state["precision"]) != _precision(student):  # `auto` differs between machines
        raise DataError(
            f"{out} holds a run with another precision, {began}, and this one is in "
            f"{_precision(student)}: resume it as it began, or choose another --out"
        )
    changed = [
        k for k, v in state["recipe"].items() if now.get(k) != v and k not in _FREE_TO_CHANGE
    ]
    if state["recipe"]["validation"]["hold_out"] != recipe.validation.hold_out:
        changed.append("validation.hold_out")  # other photos would have been trained on
    if changed:
        raise DataError(
            f"{out} holds a run with another {', '.join(changed)}: choose another --out"
        )
    check_tensors(path, student.parameters, state["parameters"])
    student.model.load_state_dict(state["parameters"], strict=False)
    optimiser.load_state_dict(state["optimiser"])
    return state["step"]
