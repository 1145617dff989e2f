"""SAM's encoder under TensorRT 10 or 11. Written from NVIDIA's API; it has not run on hardware."""

from __future__ import annotations

import hashlib
import logging
from pathlib import Path

import torch

from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sam.onnx_export import check_parity, export_encoder
from sesame_ros.runtime.cache import cache_folder, cached
from sesame_ros.runtime.device import release_memory
from sesame_ros.runtime.tensorrt import Engine, build, signature

log = logging.getLogger(__name__)
GRAPH_VERSION = 1  # raise it when the exported graph changes


def engine_path(sam: Sam, gpu: str, version: str, half: bool = True) -> Path:
    """An engine holds the weights, and works only on the GPU model and TensorRT that built it."""
    digest = hashlib.sha256(f"{GRAPH_VERSION} {gpu} {version} {sam.size} {half}".encode())
    for tensor in sam.image_encoder.state_dict().values():
        digest.update(tensor.half().cpu().contiguous().numpy().data)
    return cache_folder() / f"sam-{digest.hexdigest()[:24]}.engine"


def prepare(sam: Sam, graph: Path | None = None, half: bool | None = None) -> Path:
    """The path of the engine for `sam`, after building it if need be.

    `half` is the precision of `graph`. With None it follows the encoder's, but a float32 engine
    in the cache is preferred: it is there because someone asked for it.
    """
    gpu, version = signature(sam.device)
    if half is None:
        has_float32 = engine_path(sam, gpu, version, half=False).exists()
        half = not has_float32 and sam.image_encoder.pos_embed.dtype != torch.float32

    def make(path: Path) -> None:
        if graph is None:
            export_encoder(sam, path.with_suffix(".onnx"), bool(half))
        release_memory()  # TensorRT cannot use what torch holds in reserve
        path.write_bytes(build(graph or path.with_suffix(".onnx"), sam.device))
        engine = Engine.open(path, sam.device)
        iou = check_parity(sam, lambda pixels: engine(pixels)[0], "the engine")
        log.info("Its masks match PyTorch's with IoU %.4f", iou)

    notice = "Building a TensorRT engine for SAM's encoder: minutes, once"
    return cached(engine_path(sam, gpu, version, half), make, notice)


def accelerate(sam: Sam, graph: Path | None = None, half: bool | None = None) -> Path:
    """Make `sam` encode with the engine that `prepare` gives. Returns its path."""
    engine = Engine.open(path := prepare(sam, graph, half), sam.device)
    sam.accelerated = lambda pixels: engine(pixels)[0]
    return path
