"""How much of this machine's matrix-multiply rate each encoder reaches."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from sesame_ros.engines.base import Engine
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


def matmul_rates(runtime: Runtime) -> dict[str, float]:
    """Operations a second."""
    matrix = runtime.tensor(torch.randn(_SIDE, _SIDE))
    products = {"float": lambda: matrix @ matrix.T}
    if runtime.int8:
        whole = matrix.to(torch.int8)
        products["int8"] = lambda: torch._int_mm(whole, whole.T)
    return {kind: 2 * _SIDE**3 / _fastest(product, 8) for kind, product in products.items()}


def encoder_efficiency(engine: Engine, image: np.ndarray) -> dict[str, Any]:
    """`share` is the time that its products would take at those rates, over its own time.

    Only PyTorch's operations are counted, so `gflop` and `share` are 0 under another back end.
    """
    encoders = engine.encoders(image)
    # A shared or throttled processor's rate drifts, and one low reading gives shares over 100%.
    readings, times = [matmul_rates(engine.runtime)], {}
    for name, encode in encoders.items():
        times[name] = _fastest(encode, 3)
        readings.append(matmul_rates(engine.runtime))
    rates, results = {kind: max(each[kind] for each in readings) for kind in readings[0]}, {}
    for name, encode in encoders.items():
        with FlopCounterMode(display=False, custom_mapping=_OPERATIONS) as counter:
            encode()
        total, seconds = counter.get_total_flops(), times[name]
        int8 = counter.get_flop_counts().get("Global", {}).get(torch.ops.aten._int_mm, 0)
        ideal = (total - int8) / rates["float"] + (int8 and int8 / rates["int8"])
        results[name] = {"seconds": seconds, "gflop": total / 1e9, "share": ideal / seconds}
    return {
        "matmul_gflops": {kind: rate / 1e9 for kind, rate in rates.items()},
        "encoders": results,
    }
