"""SAM's encoder under TensorRT 10 or 11. Written from NVIDIA's API; it has not run on hardware."""

from __future__ import annotations

import hashlib
import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import torch

from sesame_ros.errors import SesameError
from sesame_ros.models.sam.encoder import PATCH
from sesame_ros.models.sam.model import PROMPT_WIDTH, Sam
from sesame_ros.models.sam.onnx_export import INPUT, OUTPUT, check_parity, export_encoder

log = logging.getLogger(__name__)
GRAPH_VERSION = 1  # raise it when the exported graph changes


def require_tensorrt(device: torch.device) -> Any:
    try:
        import tensorrt
    except ImportError as error:
        raise SesameError(
            "sam_backend is tensorrt, but TensorRT is not installed: "
            "pip install tensorrt onnx (on a Jetson, JetPack has it), or use sam_backend torch"
        ) from error
    if int(tensorrt.__version__.split(".")[0]) < 10:
        raise SesameError(f"TensorRT {tensorrt.__version__} is too old: 10 or 11 is needed")
    if device.type != "cuda":
        raise SesameError(f"sam_backend tensorrt needs an NVIDIA GPU, but the device is {device}")
    return tensorrt


def engine_path(sam: Sam, gpu: str, version: str) -> Path:
    """An engine holds the weights, and works only on the GPU model and TensorRT that built it."""
    digest = hashlib.sha256(f"{GRAPH_VERSION} {gpu} {version} {sam.size}".encode())
    for tensor in sam.image_encoder.state_dict().values():
        digest.update(tensor.half().cpu().contiguous().numpy().data)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "sesame_ros" / f"sam-{digest.hexdigest()[:24]}.engine"


def build_engine(trt: Any, logger: Any, graph: Path) -> bytes:
    builder = trt.Builder(logger)
    # Version 10 needs this flag to keep the graph's precisions. Version 11 always does.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):  # by path, so that it finds external weights
        causes = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise SesameError(f"TensorRT cannot parse {graph}: {causes}")
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise SesameError("TensorRT could not build the engine; its log says why")
    return bytes(plan)


class TensorRtEncoder:
    """Uses torch's tensors and torch's current stream, so nothing is copied or awaited."""

    def __init__(self, trt: Any, logger: Any, plan: bytes, sam: Sam) -> None:
        self._logger, self._runtime = logger, trt.Runtime(logger)  # both must outlive the engine
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = self._engine and self._engine.create_execution_context()
        if not self._context:
            raise SesameError("TensorRT cannot load the engine; its log says why")
        self._shape = 1, PROMPT_WIDTH, sam.size // PATCH, sam.size // PATCH

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        pixels = pixels.float().contiguous()
        features = pixels.new_empty(self._shape)
        with torch.cuda.device(pixels.device):
            self._context.set_tensor_address(INPUT, pixels.data_ptr())
            self._context.set_tensor_address(OUTPUT, features.data_ptr())
            if not self._context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
                raise SesameError("TensorRT failed to run SAM's encoder; its log says why")
        return features


def accelerate(sam: Sam, graph: Path | None = None) -> Path:
    """Make `sam` encode with the cached engine, building it first if need be. Returns its path."""
    trt = require_tensorrt(sam.device)
    logger = trt.Logger(trt.Logger.WARNING)
    gpu = f"{torch.cuda.get_device_name(sam.device)} {torch.cuda.get_device_capability(sam.device)}"
    path = engine_path(sam, gpu, trt.__version__)
    with torch.cuda.device(sam.device):
        if path.exists():
            try:
                sam.accelerated = TensorRtEncoder(trt, logger, path.read_bytes(), sam)
            except SesameError as error:
                raise SesameError(f"{error}. Delete {path} to build it again.") from error
            return path
        log.warning("Building a TensorRT engine for SAM's encoder. This takes minutes, once.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            if graph is None:
                export_encoder(sam, graph := Path(scratch) / "encoder.onnx")
            plan = build_engine(trt, logger, graph)
            encoder = TensorRtEncoder(trt, logger, plan, sam)
            log.info(
                "Its masks match PyTorch's with IoU %.4f", check_parity(sam, encoder, "the engine")
            )
            (checked := Path(scratch) / "checked.engine").write_bytes(plan)
            checked.replace(path)  # only an engine that passed is ever cached
    sam.accelerated = encoder
    return path
