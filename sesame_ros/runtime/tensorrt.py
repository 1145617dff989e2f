"""ONNX graphs under TensorRT 10 or 11. Written from NVIDIA's API; it has not run on hardware."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from sesame_ros.errors import SesameError

Shapes = Sequence[tuple[int, ...]]  # the input's: the smallest, the usual and the largest


def require_tensorrt(device: torch.device) -> Any:
    try:
        import tensorrt
    except ImportError as error:
        raise SesameError(
            "the back end is tensorrt, but TensorRT is not installed: "
            "pip install tensorrt (on a Jetson, JetPack has it), or use the back end torch"
        ) from error
    if int(tensorrt.__version__.split(".")[0]) < 10:
        raise SesameError(f"TensorRT {tensorrt.__version__} is too old: 10 or 11 is needed")
    if device.type != "cuda":
        raise SesameError(f"the back end tensorrt needs an NVIDIA GPU, but the device is {device}")
    return tensorrt


def signature(device: torch.device) -> tuple[str, str]:
    """The GPU model and TensorRT's version. An engine works only with those that built it."""
    gpu = f"{torch.cuda.get_device_name(device)} {torch.cuda.get_device_capability(device)}"
    return gpu, require_tensorrt(device).__version__


def build_engine(trt: Any, logger: Any, graph: Path, shapes: Shapes = ()) -> bytes:
    builder = trt.Builder(logger)
    # Version 10 needs this flag to keep the graph's precisions. Version 11 always does.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):  # by path, so that it finds external weights
        causes = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise SesameError(f"TensorRT cannot parse {graph}: {causes}")
    config = builder.create_builder_config()
    if len(set(shapes)) > 1:
        profile = builder.create_optimization_profile()
        profile.set_shape(network.get_input(0).name, *shapes)
        config.add_optimization_profile(profile)
    if (plan := builder.build_serialized_network(network, config)) is None:
        raise SesameError("TensorRT could not build the engine; its log says why")
    return bytes(plan)


def build(graph: Path, device: torch.device, shapes: Shapes = ()) -> bytes:
    trt = require_tensorrt(device)
    with torch.cuda.device(device):
        return build_engine(trt, trt.Logger(trt.Logger.WARNING), graph, shapes)


class Engine:
    """One float32 input, and float32 outputs.

    It uses torch's tensors, so nothing is copied, and a stream of its own, so the host never waits:
    on the default stream, TensorRT would synchronise the whole device around each call.
    """

    def __init__(self, trt: Any, logger: Any, plan: bytes, device: torch.device) -> None:
        self._logger, self._runtime = logger, trt.Runtime(logger)  # both must outlive the engine
        self._engine = engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = engine and engine.create_execution_context()
        if not self._context:
            raise SesameError("TensorRT cannot load the engine; its log says why")
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        [self._input] = [n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.INPUT]
        self._outputs = [name for name in names if name != self._input]
        self._device, self._stream = device, torch.cuda.Stream(device)

    @classmethod
    def open(cls, path: Path, device: torch.device) -> Engine:
        trt = require_tensorrt(device)
        try:
            with torch.cuda.device(device):
                return cls(trt, trt.Logger(trt.Logger.WARNING), path.read_bytes(), device)
        except SesameError as error:
            raise SesameError(f"{error}. Delete {path} to build it again.") from error

    def __call__(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        pixels, context = pixels.to(self._device, torch.float32).contiguous(), self._context
        with torch.cuda.device(self._device):
            if not context.set_input_shape(self._input, tuple(pixels.shape)):
                raise SesameError(f"the TensorRT engine does not take {tuple(pixels.shape)}")
            outputs = [pixels.new_empty(tuple(context.get_tensor_shape(n))) for n in self._outputs]
            for name, tensor in zip([self._input, *self._outputs], [pixels, *outputs], strict=True):
                context.set_tensor_address(name, tensor.data_ptr())
            caller = torch.cuda.current_stream()
            self._stream.wait_stream(caller)
            is_queued = context.execute_async_v3(self._stream.cuda_stream)
            caller.wait_stream(self._stream)
        if not is_queued:
            raise SesameError("TensorRT failed to run the engine; its log says why")
        return outputs
