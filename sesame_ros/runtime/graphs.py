"""ONNX graphs: written from PyTorch, made 8-bit, and run on the CPU by ONNX Runtime."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import torch
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.runtime.onnx_runtime import import_onnxruntime

Tensors = Sequence[torch.Tensor]
Run = Callable[..., Tensors]
OPSET = 17  # the first with LayerNormalization
INT8_OPSET = 20  # the first with Gelu, which older TensorRTs lack
# In transformers, these layers take tokens that were just normalised, so none is huge.
_AFTER_A_NORM = {"q_proj", "k_proj", "v_proj", "qkv", "fc1", "proj_in"}
PROVIDERS = ["CPUExecutionProvider"]


def export(
    network: nn.Module,
    inputs: Tensors,
    path: Path,
    free_axes: Sequence[int] = (),
    opset: int = OPSET,
) -> None:
    """`free_axes` are those of the first input that may have any size."""
    names = [f"input{index}" for index in range(len(inputs))]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of sizes becoming constants; a check follows
        torch.onnx.export(
            network,
            tuple(inputs),
            path,
            input_names=names,
            dynamic_axes={names[0]: {axis: f"size{axis}" for axis in free_axes}},
            opset_version=opset,
            dynamo=False,
        )


class _Marked(nn.Module):
    """Its nodes in a graph have "/int8" in their names."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.int8 = layer

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.int8(tokens)


class _TokenScaled(_Marked):
    """ONNX Runtime takes one 8-bit scale for a whole input, and a few huge tokens would set it."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self.bias, linear.bias = linear.bias, None  # type: ignore[assignment]

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        scale = tokens.abs().amax(-1, keepdim=True) + 1e-6
        product = self.int8(tokens / scale) * scale
        return product if self.bias is None else product + self.bias


def mark_for_int8(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, (_Marked if name in _AFTER_A_NORM else _TokenScaled)(child))
        else:
            mark_for_int8(child)


def _nodes_named(path: Path, part: str) -> list[str]:
    import onnx

    return [node.name for node in onnx.load(path).graph.node if part in node.name]


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser gives it through the root logger, which it also sets up if that is bare."""
    handler, only_ours = logging.NullHandler(), logging.Filter(__name__)
    logging.root.addHandler(handler)
    logging.root.addFilter(only_ours)
    try:
        yield
    finally:
        logging.root.removeFilter(only_ours)
        logging.root.removeHandler(handler)


@_without_advice()
def quantize(path: Path) -> None:
    """Rewrite the marked layers of a graph. Weights get 7 bits, since 8 overflow without VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    marked = _nodes_named(path, "/int8")
    quantize_dynamic(
        path, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=marked
    )


@_without_advice()
def quantize_trunk(path: Path, trunk: str, pictures: Sequence[torch.Tensor]) -> None:
    """Keep the convolutions of the module named `trunk` in 8 bits, in the pictures' ranges."""
    from onnxruntime import quantization

    optimise(path, folded := path.with_name("folded.onnx"), "BASIC")  # norms into convolutions
    feeds = iter([{"input0": each.numpy()} for each in pictures])
    quantization.quantize_static(
        folded,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quantization.QuantFormat.QOperator,
        ["Conv", "Relu", "Add", "MaxPool"],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=_nodes_named(folded, f"/{trunk}/"),
    )


def optimise(source: Path, path: Path, level: str = "EXTENDED") -> None:
    """Fuse now what would be fused at each start. The weights go beside it, to be mapped."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    # The level above EXTENDED suits only the processor that it ran on.
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = getattr(levels, f"ORT_ENABLE_{level}")
    options.optimized_model_filepath, options.log_severity_level = str(path), 3
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{path.name}.data"
    )
    onnxruntime.InferenceSession(source, options, PROVIDERS)


def session(path: Path, as_it_is: bool = False) -> Run:
    """`as_it_is` starts sooner. It suits an optimised graph with no convolutions to lay out."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    if as_it_is:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Without arenas, the networks take turns with the same memory.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
    # A thread that spins loses its turn on a shared core. With small blocks of work, whichever
    # thread has a core takes more of them.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.dynamic_block_base", "4")
    try:
        loaded = onnxruntime.InferenceSession(path, options, PROVIDERS)
    except Exception as error:  # its errors share no base class
        raise SesameError(f"cannot load {path}: {error}") from error
    names = [each.name for each in loaded.get_inputs()]

    def run(*inputs: torch.Tensor) -> Tensors:
        feed = {name: each.cpu().numpy() for name, each in zip(names, inputs, strict=True)}
        return [torch.from_numpy(each) for each in loaded.run(None, feed)]

    return run
