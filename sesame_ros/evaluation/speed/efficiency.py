"""How much of this machine's matrix-multiply rate each encoder reaches."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from sesame_ros.engines.base import Engine
from sesame_ros.runtime import graphs
from sesame_ros.runtime.device import Runtime

_SIDE = 2048
# PyTorch's counter does not know these two. It passes shapes.
_OPERATIONS = {
    torch.ops.aten._int_mm: lambda a, b, **_: 2 * a[0] * a[1] * b[1],
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: (
        lambda query, key, *_, **__: 4 * int(np.prod(query)) * key[2]
    ),
}


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def _fastest(work: Callable[[], Any], times: int) -> float:
    def once() -> float:
        start = now()
        work()
        return now() - start

    return min(once() for _ in range(times))


class _Product(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({"fc1": nn.Linear(_SIDE, _SIDE, bias=False)})

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.layers["fc1"](rows)


def _onnx_product(int8: bool) -> Callable[[], Any]:
    product, rows = _Product(), torch.randn(1, _SIDE, _SIDE)
    if int8:
        graphs.mark_for_int8(product)
    with TemporaryDirectory() as folder:
        graphs.export(product, [rows], path := Path(folder, "product.onnx"))
        if int8:
            graphs.quantize(path)
        return partial(graphs.session(path), rows)


def _products(runtime: Runtime) -> dict[str, Callable[[], Any]]:
    """One large product of each kind, by the back end that runs the networks."""
    if runtime.backend == "onnxruntime":
        return {"float": _onnx_product(False), "int8": _onnx_product(True)}
    matrix = runtime.tensor(torch.randn(_SIDE, _SIDE))
    whole = matrix.to(torch.int8)
    in_int8 = {"int8": lambda: torch._int_mm(whole, whole.T)} if runtime.int8 else {}
    return {"float": lambda: matrix @ matrix.T, **in_int8}


def _operations(encode: Callable[[], object], int8_convolutions: bool) -> dict[str, int]:
    with FlopCounterMode(display=False, custom_mapping=_OPERATIONS) as counter:
        encode()
    counts = counter.get_flop_counts().get("Global", {})
    int8 = counts.get(torch.ops.aten._int_mm, 0)
    int8 += counts.get(torch.ops.aten.convolution, 0) * int8_convolutions
    return {"float": counter.get_total_flops() - int8, "int8": int8}


def encoder_efficiency(engine: Engine, twin: Engine, image: np.ndarray) -> dict[str, Any]:
    """`share` is the time that its products would take at the measured rates, over its own time.

    Only PyTorch counts operations, so they are counted on `twin`: the same model under PyTorch.
    """
    products, is_onnx = _products(engine.runtime), engine.runtime.backend == "onnxruntime"
    rates, times = dict.fromkeys(products, 0.0), {}
    for name, encode in engine.encoders(image).items():
        times[name] = _fastest(encode, 5)
        # A shared or throttled processor's rate drifts, and a low reading gives shares over 100%.
        for kind, product in products.items():
            rates[kind] = max(rates[kind], 2 * _SIDE**3 / _fastest(product, 4))
    results = {}
    for name, encode in twin.encoders(image).items():
        counts = _operations(encode, is_onnx)
        ideal = sum(count / rates[kind] for kind, count in counts.items() if count)
        gflop, seconds = sum(counts.values()) / 1e9, times[name]
        results[name] = {"seconds": seconds, "gflop": gflop, "share": ideal / seconds}
    return {
        "matmul_gflops": {kind: rate / 1e9 for kind, rate in rates.items()},
        "encoders": results,
    }
