"""Where a network runs and in what precision."""

from __future__ import annotations

import ctypes
import gc
import platform
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import psutil
import torch
from torch import nn

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.runtime.int8 import quantize_linears

Network = TypeVar("Network", bound=nn.Module)
_GLIBC = ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype
    int8: bool = False  # the encoders' linear layers multiply in 8 bits
    backend: str = "torch"  # what runs a cascade's towers

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> Runtime:
        chosen = _device(device)
        if precision == "int8" and chosen.type != "cpu":
            raise SesameError("precision int8 is for CPUs; on a GPU see the quantize option")
        if precision not in ("auto", "int8"):
            return cls(chosen, getattr(torch, precision))
        if chosen.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return cls(chosen, torch.bfloat16 if native else torch.float16)
        # Both are slower than float32 on a processor that lacks the instructions.
        dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        return cls(chosen, dtype, precision == "int8" or torch.cpu._is_vnni_supported())

    def with_backend(self, backend: str = "auto", precision: str = "auto") -> Runtime:
        suits_onnx = self.device.type == "cpu" and precision in ("auto", "int8")
        if backend == "auto":
            backend = "onnxruntime" if suits_onnx else "torch"
        if backend == "onnxruntime" and not suits_onnx:
            raise SesameError(
                f"backend onnxruntime runs in int8 on a CPU, not in {precision} on {self.device}"
            )
        return replace(self, backend=backend)

    def place(self, network: Network, *encoders: nn.Module) -> Network:
        """Freeze `network` and move it here. `encoders` are its parts that tolerate int8."""
        network.eval().requires_grad_(False)
        if self.int8:
            for encoder in encoders:
                quantize_linears(encoder)
        return network.to(self.device, self.dtype)

    def tensor(self, values: torch.Tensor) -> torch.Tensor:
        return values.to(self.device, self.dtype)

    def free_bytes(self) -> int:
        available = psutil.virtual_memory().available
        if self.device.type != "cuda":
            return available
        # A Jetson's GPU shares the main memory, and CUDA counts the page cache there as used.
        free = torch.cuda.mem_get_info(self.device)[0]
        return max(free, available) if _is_integrated(self.device) else free

    def gpu_bytes_held(self) -> int:
        return torch.cuda.memory_reserved(self.device) if self.device.type == "cuda" else 0

    def require(self, needed: int, what: str, advice: str) -> None:
        """Refuse a load that the kernel's out-of-memory killer would otherwise end."""
        if needed > (free := self.free_bytes()):
            raise SesameError(
                f"{what} needs {needed / 1e9:.1f} GB on {self.device}, "
                f"but {free / 1e9:.1f} GB is free. {advice}",
                ErrorCode.OUT_OF_MEMORY,
            )

    def __str__(self) -> str:
        if self.backend == "onnxruntime":
            return f"{self.device}, int8 under ONNX Runtime"
        precision = str(self.dtype).removeprefix("torch.") + " + int8" * self.int8
        return f"{self.device}, {precision}{' under TensorRT' * (self.backend == 'tensorrt')}"


def is_jetson() -> bool:
    return "tegra" in platform.release() or Path("/etc/nv_tegra_release").exists()


def _is_integrated(device: torch.device) -> bool:
    with suppress(RuntimeError, AssertionError):  # what torch raises with no driver, or no CUDA
        return is_jetson() or bool(torch.cuda.get_device_properties(device).is_integrated)
    return False


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise SesameError(f"device {name!r} is not auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise SesameError(
            f"device {name!r} was asked for, but torch sees no such GPU: see sesame doctor"
        )
    return torch.device(name)


def reuse_freed_memory() -> None:
    """Stop glibc from unmapping each activation, which costs a page fault per 4 kB on reuse."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        _GLIBC.mallopt(_M_ARENA_MAX, 1)  # or each thread would keep as much for itself


def release_memory() -> None:
    """Hand what is no longer referenced back to the system."""
    gc.collect()
    torch.cuda.empty_cache()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
