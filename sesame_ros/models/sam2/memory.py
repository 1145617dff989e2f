"""SAM 2's attention to its memories, for pictures of any size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

_ROTARY_BASE = _SINE_BASE = 10000.0
_OLDEST_POINTER = 15  # frames: SAM 2 divides a pointer's age by this


@dataclass
class Memory:
    """One picture with the object's mask in it."""

    tokens: torch.Tensor  # (cells, 64)
    pointer: torch.Tensor  # (256,) sums the object up


def _frequencies(count: int, base: float) -> torch.Tensor:
    return base ** -(torch.arange(count) / count)


def _grid_code(side: int, width: int) -> torch.Tensor:
    """(side * side, width): sines and cosines of each cell's row, then of its column."""
    angles = (torch.arange(1, side + 1) * (2 * math.pi / side))[:, None]
    angles = angles * _frequencies(width // 4, _SINE_BASE)
    code = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
    return torch.cat([code.repeat_interleave(side, 0), code.repeat(side, 1)], 1)


class MemoryAttention:
    """For a grid of `side` by `side` cells."""

    def __init__(self, network: Any, side: int) -> None:
        self._network, device = network, network.no_object_pointer.device
        angles = torch.arange(side)[:, None] * _frequencies(64, _ROTARY_BASE)
        angles = torch.cat([angles.repeat(side, 1), angles.repeat_interleave(side, 0)], 1)
        self._turns = torch.polar(torch.ones_like(angles), angles).to(device)
        self._cell_code = _grid_code(side, 256).to(device)
        self._memory_code = _grid_code(side, 64).to(device)
        ages = (torch.arange(_OLDEST_POINTER + 1) / _OLDEST_POINTER)[:, None]
        ages = ages * _frequencies(128, _SINE_BASE)
        self._age_code = network.temporal_positional_encoding_projection_layer(
            torch.cat([ages.sin(), ages.cos()], 1).to(device)
        )

    def _turned(self, tokens: torch.Tensor) -> torch.Tensor:
        """The rotary position code, on whole grids of tokens."""
        pairs = torch.view_as_complex(tokens.float().view(-1, *self._turns.shape, 2))
        return torch.view_as_real(pairs * self._turns).view(tokens.shape).to(tokens.dtype)

    def __call__(
        self, coarse: torch.Tensor, first: Memory, recent: Sequence[Memory]
    ) -> torch.Tensor:
        """`recent` has the newest first, and at most six. The result has the shape of `coarse`."""
        network, memories = self._network, [*recent, first]
        dtype = network.memory_attention.layer_norm.weight.dtype
        slots = network.memory_temporal_positional_encoding[:, 0]
        codes = [self._memory_code + slots[slot] for slot in (*range(len(recent)), -1)]
        # A pointer is four tokens wide.
        ages = self._age_code[1 : len(memories) + 1].repeat_interleave(4, 0)
        values = torch.cat(
            [it.tokens for it in memories] + [it.pointer.view(4, -1) for it in memories]
        )
        keys, values = (values + torch.cat([*codes, ages])).to(dtype), values.to(dtype)
        cells = len(values) - len(ages)
        tokens = (coarse[0].flatten(1).T + 0.1 * self._cell_code).to(dtype).contiguous()
        for layer in network.memory_attention.layers:
            own, normed = layer.self_attn, layer.layer_norm1(tokens)
            query, key = self._turned(own.q_proj(normed)), self._turned(own.k_proj(normed))
            tokens = tokens + own.o_proj(_attend(query, key, own.v_proj(normed)))
            cross = layer.cross_attn_image
            query, key = self._turned(cross.q_proj(layer.layer_norm2(tokens))), cross.k_proj(keys)
            key = torch.cat([self._turned(key[:cells]), key[cells:]])
            # The weights sum to 1, so the narrow values can be mixed first and widened after.
            tokens = tokens + cross.o_proj(cross.v_proj(_attend(query, key, values)))
            tokens = tokens + layer.linear2(
                functional.relu(layer.linear1(layer.layer_norm3(tokens)))
            )
        return network.memory_attention.layer_norm(tokens).T.reshape(coarse.shape).float()


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    return ((query * query.shape[1] ** -0.5) @ key.T).softmax(1) @ value
