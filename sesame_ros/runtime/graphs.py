"""ONNX graphs: written from PyTorch, made 8-bit, and run on the CPU by ONNX Runtime."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.runtime.onnx_runtime import import_onnxruntime

Tensors = Sequence[torch.Tensor]
Run = Callable[..., Tensors]
OPSET = 17  # the first with LayerNormalization
PROVIDERS = ["CPUExecutionProvider"]


def export(network: nn.Module, inputs: Tensors, path: Path, free_axes: Sequence[int] = ()) -> None:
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
            opset_version=OPSET,
            dynamo=False,
        )


class _TokenScaled(nn.Module):
    """ONNX Runtime takes one 8-bit scale for a whole input, and a few huge tokens would set it."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias, linear.bias = linear.bias, None  # type: ignore[assignment]
        self.int8 = linear

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        scale = tokens.abs().amax(-1, keepdim=True) + 1e-6
        product = self.int8(tokens / scale) * scale
        return product if self.bias is None else product + self.bias


def mark_for_int8(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, _TokenScaled(child))
        else:
            mark_for_int8(child)


def quantize(path: Path) -> None:
    """Rewrite the marked layers of a graph. Weights get 7 bits, since 8 overflow without VNNI."""
    import onnx
    from onnxruntime.quantization import quant_utils, quantize_dynamic

    graph = onnx.load(path)
    marked = [node.name for node in graph.graph.node if "/int8" in node.name]
    quant_utils.add_pre_process_metadata(graph)  # or it sets up the root logger, to give advice
    onnx.save(graph, path)  # given the graph itself, it leaves a copy in /tmp if it is killed
    del graph
    quantize_dynamic(
        path, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=marked
    )


def optimise(source: Path, path: Path) -> None:
    """Fuse now what would be fused at each start. The weights go beside it, to be mapped."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    # The level above this one suits only the processor that it ran on.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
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
    # Each session has its own threads, which would spin while the next network wants the cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        loaded = onnxruntime.InferenceSession(path, options, PROVIDERS)
    except Exception as error:  # its errors share no base class
        raise SesameError(f"cannot load {path}: {error}") from error
    names = [each.name for each in loaded.get_inputs()]

    def run(*inputs: torch.Tensor) -> Tensors:
        feed = {name: each.cpu().numpy() for name, each in zip(names, inputs, strict=True)}
        return [torch.from_numpy(each) for each in loaded.run(None, feed)]

    return run
