"""Attention for CPUs with AVX-512 bfloat16.

PyTorch's fused kernel multiplies at float32 speed on them. Two batched products, over few enough
heads to stay in the cache, take less than half its time.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from transformers import AttentionInterface

_NAME = "sesame_products"
_SCORES_IN_CACHE = 1 << 20


def products_win(device: torch.device, dtype: torch.dtype) -> bool:
    return (
        device.type == "cpu" and dtype == torch.bfloat16 and not torch.cpu._is_amx_tile_supported()
    )


def attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    bias: Callable[[slice], torch.Tensor] | None = None,
    scale: float | None = None,
) -> torch.Tensor:
    """All are (heads, tokens, width). `bias` makes some heads' biases: all would be too large."""
    heads, tokens, width = query.shape
    scale = scale or width**-0.5
    whole = query.is_cuda or torch.jit.is_tracing()
    group = heads if whole else max(_SCORES_IN_CACHE // (tokens * key.shape[1]), 1)
    outputs = []
    for part in (slice(start, start + group) for start in range(0, heads, group)):
        added = bias(part) if bias else None
        if products_win(query.device, query.dtype):
            scores = (query[part] * scale) @ key[part].transpose(1, 2)
            outputs.append(
                (scores if added is None else scores.add_(added)).softmax(2) @ value[part]
            )
        else:
            mask = None if added is None else added[None]
            outputs.append(
                functional.scaled_dot_product_attention(
                    query[None, part], key[None, part], value[None, part], mask, scale=scale
                )[0]
            )
    return torch.cat(outputs)


def _for_transformers(
    module: nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    heads = query.shape[1]
    if (sharing := heads // key.shape[1]) > 1:
        key, value = key.repeat_interleave(sharing, 1), value.repeat_interleave(sharing, 1)
    rows = [
        attend(
            *row,
            None
            if attention_mask is None
            else attention_mask[index].expand(heads, -1, -1).__getitem__,
            scaling,
        )
        for index, row in enumerate(zip(query, key, value, strict=True))
    ]
    return torch.stack(rows).transpose(1, 2).contiguous(), None


AttentionInterface.register(_NAME, _for_transformers)


def use_products(network: Any, device: torch.device, dtype: torch.dtype) -> None:
    """For a transformers network that needs no mask, or is always given a whole one."""
    if products_win(device, dtype):
        network.config._attn_implementation = _NAME
