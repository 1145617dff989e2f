"""A tagger of format 1: a BiLSTM that knew which words name the thing, but not what each says.

It still decides that. Today's shipped tagger gives the roles, and the acts that it never knew.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from tokenizers.models import WordPiece
from torch import nn

FILE_NAME = "tagger.safetensors"
Chances = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
Tag = Callable[[Sequence[str]], Chances]
# Today's act for its intents: find, bare, question, conditional, open one, refusal, nothing.
_ACTS = 0, 0, None, 0, None, 2, None
_KEPT_SPANS = 5  # they have today's numbers; its sixth, the goal, lacked the preposition


def upgrade(folder: Path, tag: Tag) -> Tag:
    """`tag` is today's tagger."""
    return _FirstTagger(folder / FILE_NAME, tag) if (folder / FILE_NAME).exists() else tag


class _FirstTagger:
    def __init__(self, path: Path, tag: Tag) -> None:
        with safe_open(path, "pt") as file:
            about, names = file.metadata(), file.keys()
            self._weights = {name: file.get_tensor(name).float() for name in names}
        self._tag, pieces = tag, json.loads(about["pieces"])
        self._splitter = WordPiece({p: i for i, p in enumerate(pieces)}, unk_token=pieces[0])
        self._common = {word: i for i, word in enumerate(json.loads(about["common"]), 1)}
        stored = {k.removeprefix("lstm."): v for k, v in self._weights.items() if "lstm." in k}
        sizes = (stored[f"weight_{part}_l0"].shape[1] for part in ("ih", "hh"))
        self._lstm = nn.LSTM(*sizes, num_layers=2, bidirectional=True)
        self._lstm.load_state_dict(stored)

    def _vector(self, word: str) -> torch.Tensor:
        ids = [piece.id for piece in self._splitter.tokenize(word)]
        learned = self._weights["common.weight"][self._common.get(word, 0)]
        mean = self._weights["vectors"][ids].mean(0) / 32
        return torch.cat([mean, torch.tensor([float(len(ids) > 1)]), learned])

    def _head(self, name: str, states: torch.Tensor) -> torch.Tensor:
        weight, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return (states @ weight.T + bias).softmax(-1)

    @torch.inference_mode()
    def __call__(self, words: Sequence[str]) -> Chances:
        acts, spans, roles = self._tag(words)
        states = self._lstm(torch.stack([*map(self._vector, words)]))[0]
        if (act := _ACTS[int(self._head("intent", states.amax(0)).argmax())]) is None:
            return acts, spans, roles
        own = torch.zeros_like(spans)
        own[:, :_KEPT_SPANS] = self._head("tag", states)[:, :_KEPT_SPANS]
        is_new = spans.argmax(1, keepdim=True) >= _KEPT_SPANS
        return torch.eye(len(acts))[act], spans.where(is_new, own), roles
