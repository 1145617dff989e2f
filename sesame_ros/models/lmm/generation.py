"""Greedy decoding over a cached image prompt.

All replies in flight share one row of the cache, and a mask keeps them apart. A batch therefore
needs no padding, the image prompt is stored once, and a reply forks by copying a row of the mask.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import Cache

from sesame_ros.models.lmm.model import ImagePrompt, Lmm, branching_mask

FORK_HORIZON = 5  # tokens within which a reply commits to yes or no
MIN_FORK_PROBABILITY = 0.04
_GROWTH = 256
# A GPU plans its attention anew for each shape, and a compiled step is built for one. So the
# tokens that go in (rows) and the slots that they see (width) are padded to a few sizes.
_COMPILED_ROWS, _COMPILED_WIDTHS = (1, 4), (1024, 2048)
_ROW_STEP = 32
_WARM_UP_RUNS = 3  # a CUDA graph is run once, then recorded, then replayed


@dataclass
class Prefix:
    prompt: ImagePrompt
    layers: list[torch.Tensor]  # keys and values, each (2, 1, heads, length, head width)
    image_states: torch.Tensor  # (image tokens, 2, width), going in and coming out


@dataclass
class Reply:
    question: int  # index in the batch
    visible: list[int]  # its own slots in the cache
    ids: list[int] = field(default_factory=list)
    seg_states: list[torch.Tensor] = field(default_factory=list)
    probability: float = 1.0  # of its tokens within the horizon
    finished: bool = False  # it ended by itself, not at the token limit
    asked: list[int] = field(default_factory=list)  # the question's ids


def _rounded_up(size: int, step: int, sizes: Sequence[int] = ()) -> int:
    """The first of `sizes` that holds `size`, or past those, the next multiple of `step`."""
    return next((each for each in sizes if each >= size), -(-size // step) * step)


class _SlotCache(Cache):
    """Buffers at fixed addresses, as CUDA graphs need. New tokens go where `slots` says."""

    def __init__(self) -> None:
        super().__init__(layers=[])
        self.buffers: list[torch.Tensor] = []
        self.slots = torch.empty(0, dtype=torch.long)
        self.capacity = self.width = 0

    def reserve(self, size: int) -> None:
        if size > self.capacity:
            self.resize(_rounded_up(size, _GROWTH))

    def resize(self, capacity: int) -> None:
        """If memory runs out half way, every buffer still holds `self.capacity` slots or more."""
        self.capacity = min(self.capacity, capacity)
        for index, buffer in enumerate(self.buffers):
            if extra := capacity - buffer.shape[3]:
                self.buffers[index] = pad(buffer, (0, 0, 0, extra))
                torch._dynamo.mark_static_address(self.buffers[index])
        self.capacity = capacity

    def update(
        self,
        key_states: torch.Tensor,
        value_states: torch.Tensor,
        layer_idx: int,
        *_: Any,
        **__: Any,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        if layer_idx == len(self.buffers):
            _, heads, _, width = key_states.shape  # type: ignore[assignment]
            self.buffers.append(key_states.new_zeros(2, 1, heads, self.capacity, width))
            torch._dynamo.mark_static_address(self.buffers[-1])
        buffer = self.buffers[layer_idx]
        buffer.index_copy_(3, self.slots, torch.stack([key_states, value_states]))
        return buffer[0, :, :, : self.width], buffer[1, :, :, : self.width]


class Generator:
    def __init__(self, lmm: Lmm) -> None:
        self.lmm = lmm
        self._cache = _SlotCache()
        self._loaded: Prefix | None = None
        self._compiled: Callable[..., torch.Tensor] | None = None
        self._is_warm = False

    def compile(self, **options: Any) -> None:
        """Compile the token steps; by default into CUDA graphs. The next `prefix` does the work."""
        options = options or {"mode": "reduce-overhead"}
        self._compiled = torch.compile(self.lmm.states, dynamic=False, **options)
        self._is_warm = False

    def _warm_up(self, prompt: ImagePrompt) -> None:
        """Compile every size of step now, so that no later query waits for one."""
        token, position = self.lmm.embed(torch.zeros(1, dtype=torch.long)), prompt.positions[:, :1]
        self._cache.resize(_COMPILED_WIDTHS[-1])
        self._run(token, position, branching_mask(1, []))  # this makes the buffers
        for rows, width, _ in product(_COMPILED_ROWS, _COMPILED_WIDTHS, range(_WARM_UP_RUNS)):
            visible = torch.ones(rows, width, dtype=torch.bool)
            self._run(token.repeat(rows, 1), position.repeat(1, rows), visible, is_step=True)
        self._is_warm = True

    def prefix(self, prompt: ImagePrompt) -> Prefix:
        length, self._loaded = len(prompt.ids), None
        if self._compiled and not self._is_warm:
            self._warm_up(prompt)
        embeddings = self.lmm.embed_image_prompt(prompt)
        states = self._run(embeddings, prompt.positions, branching_mask(length, []), [prompt])
        layers = [buffer[:, :, :, :length].clone() for buffer in self._cache.buffers]
        image_states = torch.stack([embeddings, states], 1)[prompt.is_image]
        self._loaded = Prefix(prompt, layers, image_states)
        return self._loaded

    def read(self, prefix: Prefix, questions: Sequence[list[int]]) -> torch.Tensor:
        """The state that predicts the first token of each question's reply."""
        shared, lengths = len(prefix.prompt.ids), [len(question) for question in questions]
        if self._compiled and shared <= _COMPILED_WIDTHS[-1]:
            self._cache.resize(_COMPILED_WIDTHS[-1])  # a very long query may have grown it
        if prefix is not self._loaded:
            self._loaded = None
            self._cache.reserve(shared)
            for buffer, layer in zip(self._cache.buffers, prefix.layers, strict=True):
                buffer[:, :, :, :shared] = layer
            self._loaded = prefix
        states = self._run(
            self.lmm.embed(torch.tensor([id_ for question in questions for id_ in question])),
            prefix.prompt.text_positions(torch.cat([torch.arange(each) for each in lengths])),
            branching_mask(shared, lengths)[shared:],
        )
        return states[torch.tensor(lengths).cumsum(0) - 1]

    def generate(
        self,
        prefix: Prefix,
        questions: Sequence[list[int]],
        max_tokens: int,
        forks: int = 0,
        stop_at_seg: bool = False,
        check: Callable[[], None] = lambda: None,
        horizon: int = FORK_HORIZON,
    ) -> list[list[Reply]]:
        """For each question its greedy reply, then up to `forks` that differ within `horizon`.

        `check` runs between tokens, and stops the work by raising.
        """
        states, used = self.read(prefix, questions), len(prefix.prompt.ids)
        replies = []
        for index, question in enumerate(questions):
            replies.append([Reply(index, list(range(used, used + len(question))), asked=question)])
            used += len(question)
        active = [family[0] for family in replies]
        for step in range(max_tokens):
            check()
            choices = self.lmm.logits(states).softmax(-1).topk(forks + 1)
            rows = zip(
                active, states, choices.indices.tolist(), choices.values.tolist(), strict=True
            )
            active = []
            for reply, state, ids, chances in rows:
                family, branches = replies[reply.question], [(reply, ids[0], chances[0])]
                for id_, chance in zip(ids[1:], chances[1:], strict=True):
                    likely = reply.probability * chance >= MIN_FORK_PROBABILITY
                    if step < horizon and likely and len(family) <= forks:
                        family.append(replace(reply))
                        branches.append((family[-1], id_, chance))
                for branch, id_, chance in branches:
                    branch.probability *= chance if step < horizon else 1
                    self._append(branch, id_, state, stop_at_seg or branch is not family[0])
                    active += [] if branch.finished else [branch]
            if not active or step == max_tokens - 1:
                break
            states = self._step(prefix, active, used)
            used += len(active)
        return replies

    def _append(self, reply: Reply, id_: int, state: torch.Tensor, stop_at_seg: bool) -> None:
        # New lists, because a fork shares its parent's.
        reply.ids = [*reply.ids, id_]
        if id_ == self.lmm.seg_id:
            reply.seg_states = [*reply.seg_states, state.clone()]
        reply.finished = id_ == self.lmm.eos_id or (stop_at_seg and id_ == self.lmm.seg_id)

    def _step(self, prefix: Prefix, replies: list[Reply], used: int) -> torch.Tensor:
        visible = torch.zeros(len(replies), used + len(replies), dtype=torch.bool)
        visible[:, : len(prefix.prompt.ids)] = True
        for row, reply in enumerate(replies):
            reply.visible = [*reply.visible, used + row]
            visible[row, reply.visible] = True
        return self._run(
            self.lmm.embed(torch.tensor([reply.ids[-1] for reply in replies])),
            prefix.prompt.text_positions(torch.tensor([len(each.visible) - 1 for each in replies])),
            visible,
            is_step=True,
        )

    def _run(
        self,
        embeddings: torch.Tensor,
        positions: torch.Tensor,
        visible: torch.Tensor,
        prompts: Sequence[ImagePrompt] = (),
        is_step: bool = False,
    ) -> torch.Tensor:
        """Put tokens in the slots that `visible`'s last columns stand for."""
        cache, device = self._cache, self.lmm.device
        count, end = visible.shape
        rows, width = self._padded_shape(count, end)
        cache.reserve(width)
        cache.slots, cache.width = torch.arange(rows, device=device) + (end - count), width
        visible = pad(visible, (0, width - end, 0, rows - count))
        visible[count:, 0] = True  # a padding row must see something, or it turns to NaN
        is_compiled_shape = rows in _COMPILED_ROWS and cache.capacity == _COMPILED_WIDTHS[-1]
        run = (self._compiled if is_step and is_compiled_shape else None) or self.lmm.states
        embeddings = pad(embeddings, (0, 0, 0, rows - count))[None]
        positions = pad(positions, (0, rows - count))[:, None].contiguous()
        states = run(embeddings, positions.to(device), visible[None].to(device), cache, prompts)
        return states[0, :count]

    def _padded_shape(self, count: int, end: int) -> tuple[int, int]:
        """Rows and width for `count` tokens that end at slot `end`. Padding takes free slots."""
        if not self._compiled and self.lmm.device.type == "cpu":
            return count, end
        rows = _rounded_up(count, _ROW_STEP, _COMPILED_ROWS)
        widths = _COMPILED_WIDTHS if self._compiled else ()
        return rows, _rounded_up(end - count + rows, _GROWTH, widths)
