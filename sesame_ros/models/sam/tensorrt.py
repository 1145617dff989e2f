"""SAM's encoder under TensorRT 10 or 11. Written from NVIDIA's API; it has not run on hardware."""

from __future__ import annotations

import hashlib
import logging
import tempfile
from pathlib import Path
from typing import Any

import torch

from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sam.onnx_export import check_parity, export_encoder
from sesame_ros.runtime.device import release_memory
from sesame_ros.runtime.tensorrt import Engine, build_engine, require_tensorrt, signature
from sesame_ros.runtime.towers import cache_folder

log = logging.getLogger(__name__)
GRAPH_VERSION = 1  # raise it when the exported graph changes


def engine_path(sam: Sam, gpu: str, version: str, half: bool = True) -> Path:
    """An engine holds the weights, and works only on the GPU model and TensorRT that built it."""
    digest = hashlib.sha256(f"{GRAPH_VERSION} {gpu} {version} {sam.size} {half}".encode())
    for tensor in sam.image_encoder.state_dict().values():
        digest.update(tensor.half().cpu().contiguous().numpy().data)
    return cache_folder() / f"sam-{digest.hexdigest()[:24]}.engine"


class TensorRtEncoder:
    def __init__(self, trt: Any, logger: Any, plan: bytes, sam: Sam) -> None:
        self._engine = Engine(trt, logger, plan, sam.device)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        return self._engine(pixels)[0]


def prepare(sam: Sam, graph: Path | None = None, half: bool | None = None) -> Path:
    """The path of the engine for `sam`, after building it if need be.

    `half` is the precision of `graph`. With None it follows the encoder's, but a float32 engine
    in the cache is preferred: it is there because someone asked for it.
    """
    trt = require_tensorrt(sam.device)
    gpu, version = signature(sam.device)
    if half is None:
        if (path := engine_path(sam, gpu, version, half=False)).exists():
            return path
        half = sam.image_encoder.pos_embed.dtype != torch.float32
    if (path := engine_path(sam, gpu, version, half)).exists():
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
    engine = Engine.open(path := prepare(sam, graph, half), sam.device)
    sam.accelerated = lambda pixels: engine(pixels)[0]
    return path
