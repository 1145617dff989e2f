"""8-bit linear layers for CPUs with VNNI: one scale per output row, one per token."""

from __future__ import annotations

import torch
from torch import nn


class Int8Linear(nn.Module):
    weight: torch.Tensor
    scale: torch.Tensor
    bias: torch.Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach().float()
        # Rounded now, so that a later cast to bfloat16 cannot change the scale.
        scale = (weight.abs().amax(1).clamp_min(1e-8) / 126).bfloat16().float()
        bias = torch.zeros_like(scale) if linear.bias is None else linear.bias.detach().clone()
        self.register_buffer("weight", (weight / scale[:, None]).round_().to(torch.int8))
        self.register_buffer("scale", scale)
        self.register_buffer("bias", bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        # 126, not 127: bfloat16's rounding of the quotient must not overflow.
        step = rows.abs().amax(1, keepdim=True).clamp_min_(1e-6).div_(126)
        product = torch._int_mm((rows / step).round_().to(torch.int8), self.weight.t())
        outputs = product.to(inputs.dtype).mul_(self.scale)
        return torch.addcmul(self.bias, outputs, step, out=outputs).view(*inputs.shape[:-1], -1)


def quantize_linears(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quantize_linears(child)
