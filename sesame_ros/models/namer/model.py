"""The namer's learned parts, each a small network over named clues, and their files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.language.vocabulary import Vocabulary
from sesame_ros.migrations.namer import upgrade
from sesame_ros.models.namer.clues import Clues, table
from sesame_ros.models.namer.names import Names
from sesame_ros.runtime.checkpoints import check_tensors, check_version, open_shard
from sesame_ros.runtime.files import replacing_in
from sesame_ros.runtime.hub import name_some, read_json

FORMAT_VERSION = 2
MANIFEST, WEIGHTS, NAMES = "namer.json", "namer.safetensors", "things.txt"


class Scorer(nn.Module):
    """A logit from clues: linear, plus `hidden` units for how clues bear on each other."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, clues: Sequence[str], hidden: int = 0) -> None:
        super().__init__()
        self.clues, self.hidden = list(clues), hidden
        self.register_buffer("mean", torch.zeros(len(clues)))
        self.register_buffer("spread", torch.ones(len(clues)))
        self.linear = nn.Linear(len(clues), 1)
        self.inner = nn.Parameter(0.3 * torch.randn(len(clues) + 1, hidden))
        self.outer = nn.Parameter(torch.zeros(hidden))

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        """(..., clues) -> (...)."""
        rows = ((rows - self.mean) / self.spread).clamp(-8, 8)
        mixed = (rows @ self.inner[1:] + self.inner[0]).tanh()
        return self.linear(rows)[..., 0] + mixed @ self.outer

    def rescale(self, scale: float, shift: float) -> None:
        """From now on, give `scale` times the logit, plus `shift`."""
        for weights in (self.linear.weight, self.linear.bias, self.outer):
            weights.data *= scale
        self.linear.bias.data += shift

    def judge(self, clues: Clues) -> torch.Tensor:
        return self(table({name: clues[name] for name in self.clues}))


@dataclass
class Namer:
    """`scorers` holds a logit for each of these:

    noun: this region is that kind of thing.
    right: this box is one whole such thing, given that one is in view.
    choice: this region is the one described. fit: the description is true of it.
    rest: the words beyond the noun hold, given the region chosen.
    taught: this region is the very object of the examples.
    """

    names: Names
    scorers: dict[str, Scorer]

    def save(self, folder: Path, **notes: Any) -> None:
        tensors = nn.ModuleDict(self.scorers).state_dict()
        tensors["open_vectors"] = self.names.open_vectors.half()
        tensors["appearance_vectors"] = self.names.appearance_vectors.half()
        shapes = {
            name: {"clues": " ".join(each.clues), "hidden": each.hidden}
            for name, each in self.scorers.items()
        }
        manifest = {"format_version": FORMAT_VERSION, "scorers": shapes, **notes}
        manifest["names"] = "|".join(self.names.vocabulary.names)
        with replacing_in(folder, last=MANIFEST) as new:
            save_file({name: each.contiguous() for name, each in tensors.items()}, new / WEIGHTS)
            (new / NAMES).write_text(self.names.vocabulary.text, "utf-8")
            (new / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Namer:
        manifest = read_json(folder / MANIFEST)
        check_version(folder / MANIFEST, manifest.get("format_version"), FORMAT_VERSION)
        manifest, tensors = upgrade(manifest, open_shard(folder / WEIGHTS))
        vocabulary = Vocabulary((folder / NAMES).read_text("utf-8"))
        rows = {name: row for row, name in enumerate(manifest["names"].split("|"))}
        if unknown := set(vocabulary.names) - rows.keys():
            raise SesameError(f"{folder / NAMES} was changed after training: {name_some(unknown)}")
        order = [rows[name] for name in vocabulary.names]
        vectors = (
            tensors.pop(name)[order].float() for name in ("open_vectors", "appearance_vectors")
        )
        names = Names(vocabulary, *vectors)
        scorers = {
            name: Scorer(shape["clues"].split(), shape["hidden"])
            for name, shape in manifest["scorers"].items()
        }
        together = nn.ModuleDict(scorers).requires_grad_(False)
        check_tensors(folder / WEIGHTS, together.state_dict(), tensors)
        together.load_state_dict(tensors)
        return cls(names, scorers)
