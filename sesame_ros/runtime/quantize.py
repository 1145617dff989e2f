"""8- and 4-bit weights for the language model's layers, and nothing else: SAM, the vision tower
and the projection give blank masks when they are quantised this way."""

from __future__ import annotations

import re
from collections.abc import Mapping

import torch
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.runtime.device import Runtime

BITS = {"none": 0, "8bit": 8, "4bit": 4}
MEMORY_ADVICE = "Set quantize to 8bit or 4bit, or precision to bfloat16, or use the model small."


def is_quantized(name: str) -> bool:
    """Whether a tensor is a linear layer's matrix inside the language model."""
    return bool(re.search(r"layers\.\d+\..*_proj\.weight$", name)) and "vis" not in name


def bytes_needed(tensors: Mapping[str, torch.Tensor], runtime: Runtime, bits: int) -> int:
    return sum(
        tensor.numel() * (bits if bits and is_quantized(name) else 8 * runtime.dtype.itemsize) // 8
        for name, tensor in tensors.items()
    )


def quantized_linear(
    weight: torch.Tensor, bias: torch.Tensor | None, bits: int, runtime: Runtime
) -> nn.Module:
    try:
        from bitsandbytes import nn as low_bit
    except ImportError as error:
        raise SesameError(
            f"{bits}-bit loading needs bitsandbytes: pip install bitsandbytes"
        ) from error
    rows, columns = weight.shape
    layer: nn.Module
    if bits == 4:
        layer = low_bit.Linear4bit(
            columns, rows, False, runtime.dtype, quant_type="nf4", device="meta"
        )
        layer.weight = low_bit.Params4bit(weight.to(runtime.dtype), quant_type="nf4", module=layer)
        # Its fast CPU kernel takes only whole blocks, and asserts on any other shape.
        if rows % 32 or columns % 64:
            layer.support_avx512bf16_for_cpu = False  # type: ignore[assignment]
    else:
        layer = low_bit.Linear8bitLt(columns, rows, False, False, threshold=6.0, device="meta")
        layer.weight = low_bit.Int8Params(weight.half(), requires_grad=False)
    if bias is not None:
        layer.bias = nn.Parameter(bias.to(runtime.dtype), requires_grad=False)
    return layer.to(runtime.device)  # the move is what quantises


def quantize_decoder(decoder: nn.Module, bits: int, runtime: Runtime) -> None:
    names = [name for name, _ in decoder.named_parameters() if is_quantized(name)]
    for name in (name.removesuffix(".weight") for name in names):
        layer = decoder.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        decoder.set_submodule(name, quantized_linear(layer.weight.data, layer.bias, bits, runtime))
