"""A frozen network as a plain function of tensors, whichever back end runs it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.runtime import graphs, tensorrt
from sesame_ros.runtime.cache import cache_path, cached
from sesame_ros.runtime.device import Runtime, release_memory
from sesame_ros.runtime.graphs import Run, Tensors
from sesame_ros.runtime.hub import weight_files
from sesame_ros.runtime.onnx_runtime import import_onnxruntime

Item = TypeVar("Item")
Result = TypeVar("Result")
GRAPH_VERSION = 2  # raise it when a tower or the export changes
MIN_COSINE, MIN_INT8_COSINE = 0.995, 0.95


class Tower(nn.Module):
    """`forward` takes float32 or integer tensors, and returns a tuple of float32 ones."""

    def tolerant(self) -> list[nn.Module]:
        """The parts whose linear layers may multiply in 8 bits."""
        return []

    def place(self, runtime: Runtime) -> Tower:
        return runtime.place(self, *self.tolerant())


@dataclass(frozen=True)
class Plan:
    """How to make a tower. With its graph in the cache, the tower is never made."""

    name: str
    folder: Path  # of its weights
    make: Callable[[], Tower]
    examples: Callable[[], Sequence[Tensors]]  # real inputs: the first is traced, all are checked
    least: tuple[int, ...]  # the first input's shape, at its smallest
    most: tuple[int, ...]
    sees_pixels: bool = True  # the others are too cheap to gain from TensorRT
    has_convolutions: bool = False  # beyond the one that cuts a picture into patches
    trunk: str = ""  # a module of convolutions that may run in 8 bits
    ranging: Callable[[], Sequence[torch.Tensor]] = tuple  # pictures that set the trunk's ranges

    @torch.no_grad()
    def export(
        self, path: Path, device: torch.device, half: bool = False, int8: bool = False
    ) -> None:
        """The precision is in the graph, because TensorRT 11 has no builder flag for it."""
        tower = self.make().place(Runtime(device, torch.float16 if half else torch.float32))
        marked = tower.tolerant() if int8 else []
        for part in marked:
            graphs.mark_for_int8(part)
        free = [axis for axis, size in enumerate(self.least) if size != self.most[axis]]
        path.parent.mkdir(parents=True, exist_ok=True)
        inputs = [each.to(device) for each in self.examples()[0]]
        graphs.export(tower, inputs, path, free, graphs.INT8_OPSET if int8 else graphs.OPSET)
        if marked:
            graphs.quantize(path)
        if int8 and self.trunk:
            graphs.quantize_trunk(path, self.trunk, self.ranging())

    @torch.no_grad()
    def check(self, run: Run, name: str, least: float = MIN_COSINE) -> float:
        """The lowest cosine between its outputs and PyTorch's. Raises if they deviate."""
        reference, cosines = self.make().eval(), []
        for inputs in self.examples():
            for ours, theirs in zip(reference(*inputs), run(*inputs), strict=True):
                cosines.append(torch.cosine_similarity(ours.flatten(), theirs.cpu().flatten(), 0))
        if not (cosine := float(torch.stack(cosines).min())) >= least:  # NaN fails too
            raise SesameError(
                f"{name} for the {self.name} deviates from PyTorch, and is refused: cosine "
                f"{cosine:.4f} (needs {least}). Use backend torch."
            )
        return cosine

    def cache_path(self, suffix: str, *built_by: object) -> Path:
        files = [
            (f.resolve(), f.stat().st_size, f.stat().st_mtime) for f in weight_files(self.folder)
        ]
        return cache_path(
            self.name, (GRAPH_VERSION, files, self.least, self.most, built_by), suffix
        )


def start(plan: Plan, runtime: Runtime) -> Run:
    """Inputs may be anywhere. Outputs are on the runtime's device."""
    if runtime.backend == "onnxruntime":
        return graphs.session(_int8_graph(plan), as_it_is=not plan.has_convolutions)
    if runtime.backend == "tensorrt" and plan.sees_pixels:
        half = runtime.dtype != torch.float32
        return tensorrt.Engine.open(engine(plan, runtime.device, half), runtime.device)
    tower = plan.make().place(runtime)
    return lambda *inputs: tower(*(each.to(runtime.device) for each in inputs))


def side_by_side(
    runtime: Runtime, work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """A thread for each core. Unlike in a batch, no item changes another's rounding."""
    if runtime.backend != "onnxruntime" or len(items) < 2:
        return [*map(work, items)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return [*pool.map(work, items)]


def _int8_graph(plan: Plan) -> Path:
    def build(path: Path) -> None:
        plan.export(plain := path.with_name("plain.onnx"), torch.device("cpu"), int8=True)
        graphs.optimise(plain, path)
        plan.check(graphs.session(path), "the ONNX graph", MIN_INT8_COSINE)
        release_memory()

    path = plan.cache_path(".onnx", import_onnxruntime().__version__)
    return cached(path, build, f"Preparing the {plan.name} for this CPU, once")


def engine(plan: Plan, device: torch.device, half: bool) -> Path:
    """The tower's TensorRT engine, after building it if need be."""

    def build(path: Path) -> None:
        plan.export(graph := path.with_suffix(".onnx"), device, half)
        release_memory()  # TensorRT cannot use what torch holds in reserve
        shapes = plan.least, tuple(plan.examples()[0][0].shape), plan.most
        path.write_bytes(tensorrt.build(graph, device, shapes))
        plan.check(tensorrt.Engine.open(path, device), "the engine")
        release_memory()

    path = plan.cache_path(".engine", half, tensorrt.signature(device))
    return cached(path, build, f"Building a TensorRT engine for the {plan.name}: minutes, once")
