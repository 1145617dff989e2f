"""SAM's image encoder with Meta's tensor names, at any input size."""

from __future__ import annotations

from typing import Any

import torch
from segment_anything.modeling import ImageEncoderViT
from torch import nn
from torch.nn import functional

from sesame_ros.runtime.attention import attend

PATCH = 16


def _norm(layer: nn.Module, tokens: torch.Tensor) -> torch.Tensor:
    # Activations reach about 300, and their squares overflow float16.
    wide = torch.float32 if tokens.dtype == torch.float16 else tokens.dtype
    weight, bias = layer.get_parameter("weight"), layer.get_parameter("bias")
    normed = functional.layer_norm(
        tokens.to(wide), weight.shape, weight.to(wide), bias.to(wide), 1e-6
    )
    return normed.to(tokens.dtype)


def _attend(attention: nn.Module, qkv: torch.Tensor, heads: int) -> torch.Tensor:
    """(batch, side, side, 3 * width) -> (batch, side, side, width)."""
    batch, side = qkv.shape[:2]
    query, key, value = qkv.reshape(batch, side * side, 3, heads, -1).permute(2, 0, 3, 1, 4)
    steps = torch.arange(side, device=qkv.device)
    offsets = steps[:, None] - steps + side - 1
    grid = query.reshape(batch, heads, side, side, -1)
    rows = torch.einsum("bnhwc,hkc->bnhwk", grid, attention.get_parameter("rel_pos_h")[offsets])
    columns = torch.einsum("bnhwc,wkc->bnhwk", grid, attention.get_parameter("rel_pos_w")[offsets])
    rows, columns = rows.flatten(0, 1).contiguous(), columns.flatten(0, 1).contiguous()

    def bias(part: slice) -> torch.Tensor:
        """All of a global layer's would take 800 MB at 1024 px."""
        summed = rows[part, :, :, :, None] + columns[part, :, :, None, :]
        return summed.reshape(-1, side * side, side * side)

    attended = attend(query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), bias)
    return attended.reshape(batch, heads, side, side, -1).permute(0, 2, 3, 1, 4).flatten(3)


def _attend_in_windows(attention: Any, qkv: torch.Tensor, heads: int, window: int) -> torch.Tensor:
    batch, side = qkv.shape[:2]
    count = (side + window - 1) // window  # ONNX would round a negative quotient the other way
    # SAM pads with zeros before the qkv layer, which turns them into its bias. Padding after it
    # gives the same result and spares the layer 42% of its rows at 512 px.
    extra, fill = count * window - side, attention.qkv.bias
    qkv = torch.cat([qkv, fill.expand(batch, side, extra, -1)], 2)
    qkv = torch.cat([qkv, fill.expand(batch, extra, side + extra, -1)], 1)
    windows = qkv.view(batch, count, window, count, window, -1).transpose(2, 3)
    attended = _attend(attention, windows.reshape(batch * count * count, window, window, -1), heads)
    joined = attended.view(batch, count, count, window, window, -1).transpose(2, 3)
    return joined.reshape(batch, side + extra, side + extra, -1)[:, :side, :side]


class SamEncoder(ImageEncoderViT):
    def resample(self, size: int) -> None:
        """Adapt the learned positions to `size` pixels a side."""
        if size == self.img_size:  # type: ignore[has-type]
            return
        side, self.img_size = size // PATCH, size
        positions = self.pos_embed.data.permute(0, 3, 1, 2).float()
        positions = functional.interpolate(positions, side, mode="bicubic", antialias=True)
        self.pos_embed.data = positions.permute(0, 2, 3, 1).contiguous()
        for block in self.blocks:
            if not block.window_size:
                for table in (block.attn.rel_pos_h, block.attn.rel_pos_w):
                    lines = functional.interpolate(
                        table.data.T[None].float(), 2 * side - 1, mode="linear"
                    )
                    table.data = lines[0].T.contiguous()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """(batch, 3, size, size) normalised -> (batch, 256, size / 16, size / 16) float32."""
        tokens = self.patch_embed(pixels.to(self.pos_embed.dtype)) + self.pos_embed
        for block in self.blocks:
            qkv, heads = block.attn.qkv(_norm(block.norm1, tokens)), block.attn.num_heads
            if block.window_size:
                attended = _attend_in_windows(block.attn, qkv, heads, block.window_size)
            else:
                attended = _attend(block.attn, qkv, heads)
            tokens = tokens + block.attn.proj(attended)
            tokens = tokens + block.mlp(_norm(block.norm2, tokens))
        for convolution, norm in (self.neck[:2], self.neck[2:]):
            tokens = _norm(norm, convolution(tokens.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        return tokens.permute(0, 3, 1, 2).float()
