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
from sesame_ros.runtime.device import release_memory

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


def engine_path(sam: Sam, gpu: str, version: str, half: bool = True) -> Path:
    """An engine holds the weights, and works only on the GPU model and TensorRT that built it."""
    digest = hashlib.sha256(f"{GRAPH_VERSION} {gpu} {version} {sam.size} {half}".encode())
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
    """Uses torch's tensors, so nothing is copied, and a stream of its own, so the host never waits.

    On the default stream, TensorRT would synchronise the whole device around each call.
    """

    def __init__(self, trt: Any, logger: Any, plan: bytes, sam: Sam) -> None:
        self._logger, self._runtime = logger, trt.Runtime(logger)  # both must outlive the engine
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = self._engine and self._engine.create_execution_context()
        if not self._context:
            raise SesameError("TensorRT cannot load the engine; its log says why")
        self._shape = 1, PROMPT_WIDTH, sam.size // PATCH, sam.size // PATCH
        self._stream = torch.cuda.Stream(sam.device)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        pixels = pixels.float().contiguous()
        features = pixels.new_empty(self._shape)
        with torch.cuda.device(pixels.device):
            self._context.set_tensor_address(INPUT, pixels.data_ptr())
            self._context.set_tensor_address(OUTPUT, features.data_ptr())
            caller = torch.cuda.current_stream()
            self._stream.wait_stream(caller)
            is_queued = self._context.execute_async_v3(self._stream.cuda_stream)
            caller.wait_stream(self._stream)
        if not is_queued:
            raise SesameError("TensorRT failed to run SAM's encoder; its log says why")
        return features


def prepare(sam: Sam, graph: Path | None = None, half: bool | None = None) -> Path:
    """The path of the engine for `sam`, after building it if need be.

    `half` is the precision of `graph`. With None it follows the encoder's, but a float32 engine
    in the cache is preferred: it is there because someone asked for it.
    """
    trt = require_tensorrt(sam.device)
    gpu = f"{torch.cuda.get_device_name(sam.device)} {torch.cuda.get_device_capability(sam.device)}"
    if half is None:
        if (path := engine_path(sam, gpu, trt.__version__, half=False)).exists():
            return path
        half = sam.image_encoder.pos_embed.dtype != torch.float32
    if (path := engine_path(sam, gpu, trt.__version__, half)).exists():
        return path
    log.warning("Building a TensorRT engine for SAM's encoder. This takes minutes, once.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with torch.cuda.device(sam.device), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        if graph is None:
            export_encoder(sam, graph := Path(scratch) / "encoder.onnx", half)
        release_memory()  # TensorRT cannot use what torch holds in reserve
        plan = build_engine(trt, logger := trt.Logger(trt.Logger.WARNING), graph)
        iou = check_parity(sam, TensorRtEncoder(trt, logger, plan, sam), "the engine")
        log.info("Its masks match PyTorch's with IoU %.4f", iou)
        (checked := Path(scratch) / "checked.engine").write_bytes(plan)
        checked.replace(path)  # only an engine that passed is ever cached
    return path


def accelerate(sam: Sam, graph: Path | None = None, half: bool | None = None) -> Path:
    """Make `sam` encode with the engine that `prepare` gives. Returns its path."""
    path, trt = prepare(sam, graph, half), require_tensorrt(sam.device)
    try:
        with torch.cuda.device(sam.device):
            logger = trt.Logger(trt.Logger.WARNING)
            sam.accelerated = TensorRtEncoder(trt, logger, path.read_bytes(), sam)
    except SesameError as error:
        raise SesameError(f"{error}. Delete {path} to build it again.") from error
    return path
