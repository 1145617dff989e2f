"""SAM 2's image encoder, on transformers' modules.

Their own forward pass computes each attention matrix twice, and a position code for every level.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional


@dataclass
class Features:
    """Of a square picture with `side` pixels a side."""

    fine: torch.Tensor  # (1, 32, side / 4, side / 4)
    middle: torch.Tensor  # (1, 64, side / 8, side / 8)
    coarse: torch.Tensor  # (1, 256, side / 16, side / 16)


def encode(network: Any, pixels: torch.Tensor) -> Features:
    """`pixels` is (1, 3, side, side), normalised, and its side a multiple of 224."""
    trunk, decoder = network.vision_encoder.backbone, network.mask_decoder
    tokens = trunk.patch_embed(pixels)  # (1, rows, columns, width)
    side, tile = tokens.shape[1], trunk.pos_embed_window
    places = functional.interpolate(trunk.pos_embed, (side, side), mode="bicubic")
    tokens = tokens + (places + tile.tile([side // tile.shape[-1]] * 2)).permute(0, 2, 3, 1)
    stages = []
    for index, block in enumerate(trunk.blocks):
        tokens = _block(block, tokens)
        if index in trunk.stage_ends:
            stages.append(tokens.permute(0, 3, 1, 2))
    fine, middle, coarse, coarsest = (
        conv(stage)
        for conv, stage in zip(network.vision_encoder.neck.convs[::-1], stages, strict=True)
    )
    coarse = coarse + functional.interpolate(coarsest, scale_factor=2.0)
    return Features(decoder.conv_s0(fine.float()), decoder.conv_s1(middle.float()), coarse.float())


def _halve(tokens: torch.Tensor) -> torch.Tensor:
    return functional.max_pool2d(tokens.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


def _block(block: Any, tokens: torch.Tensor) -> torch.Tensor:
    normed, side = block.layer_norm1(tokens), tokens.shape[1]
    window = block.window_size or side
    count, heads = -(-side // window), block.attn.num_attention_heads
    extra = count * window - side  # only hiera-large has windows that do not tile the picture
    padded = functional.pad(normed, (0, 0, 0, extra, 0, extra)) if extra else normed
    windows = padded.reshape(count, window, count, window, -1).transpose(1, 2)
    query, key, value = block.attn.qkv(windows.reshape(count**2, window, window, -1)).chunk(3, -1)
    if block.query_stride:  # the first block of a stage
        tokens, query = _halve(block.proj(normed)), _halve(query)
    window, width = query.shape[2:]
    attended = functional.scaled_dot_product_attention(
        *(
            each.reshape(count**2, -1, heads, width // heads).transpose(1, 2)
            for each in (query, key, value)
        )
    )
    joined = attended.transpose(1, 2).reshape(count, count, window, window, width).transpose(1, 2)
    if extra:
        side = tokens.shape[1]
        joined = joined.reshape(1, count * window, count * window, width)[:, :side, :side]
    tokens = tokens + block.attn.proj(joined.reshape(tokens.shape))
    return tokens + block.mlp(block.layer_norm2(tokens))
