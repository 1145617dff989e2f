"""A model's image towers as ONNX graphs and TensorRT engines, each checked against PyTorch."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import torch

from sesame_ros.engines.loading import choose_model
from sesame_ros.engines.presets import resolve
from sesame_ros.models.sam import onnx_export, tensorrt
from sesame_ros.models.sam.model import Sam
from sesame_ros.options import Options
from sesame_ros.runtime import graphs, towers
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.files import replacing
from sesame_ros.runtime.tensorrt import require_tensorrt


def export_towers(options: Options, out: Path, half: bool) -> Iterator[str]:
    """Yields a line for each step."""
    device = Runtime.choose(options.device, options.precision).device
    if options.uses_tensorrt:
        require_tensorrt(device)
    builds = device.type == "cuda" and bool(find_spec("tensorrt"))
    preset, plain = resolve(choose_model(options)[0]), Runtime(device, torch.float32)
    plans = {out.with_suffix(f".{plan.name}.onnx"): plan for plan in preset.towers(plain)}
    if device.type == "cuda":  # an engine is cached under the weights as the node will hold them
        plain = Runtime.choose(options.device, options.precision)
    if isinstance(sam := preset.load_sam(plain), Sam):
        yield from _export_sam(sam, out, half, builds)
    else:
        plans = {out: sam.plan, **plans}
    for path, plan in plans.items():
        with replacing(path) as partial:
            plan.export(partial, device, half)
            cosine = plan.check(graphs.session(partial), str(path))
        yield f"Wrote {path}. Under ONNX Runtime it matches PyTorch with cosine {cosine:.4f}"
        if builds:
            yield f"Its engine is {towers.engine(plan, device, half)}; use backend:=tensorrt"
    if not builds:
        yield "No engine was built: that needs an NVIDIA GPU and TensorRT"


def _export_sam(sam: Sam, out: Path, half: bool, builds: bool) -> Iterator[str]:
    onnx_export.export_encoder(sam, out, half)
    yield f"Wrote {out}, for {sam.size} px"
    if builds:
        yield f"The engine is {tensorrt.accelerate(sam, out, half)}; use sam_backend:=tensorrt"
    else:
        iou = onnx_export.check_parity(sam, onnx_export.onnx_runtime_encoder(out), str(out))
        yield f"Under ONNX Runtime its masks match PyTorch's with IoU {iou:.4f}"
