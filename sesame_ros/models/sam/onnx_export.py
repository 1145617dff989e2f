"""SAM's encoder as an ONNX graph, and the check that a faster encoder must pass."""

from __future__ import annotations

import copy
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path

import torch

from sesame_ros.errors import SesameError
from sesame_ros.models.sam.model import Sam, SamImage
from sesame_ros.runtime.files import replacing
from sesame_ros.runtime.graphs import OPSET, session
from sesame_ros.vision.samples import COFFEE

INPUT, OUTPUT = "pixels", "features"
MAX_INLINE_BYTES = 2_000_000_000  # protobuf's limit is 2 GiB
MIN_IOU, MIN_COSINE = 0.97, 0.995
_BOXES = torch.tensor([[0.28, 0.04, 0.69, 0.77], [0.12, 0.16, 0.8, 0.98]])  # the cup and the saucer
Encoder = Callable[[torch.Tensor], torch.Tensor]


def export_encoder(
    sam: Sam, path: Path, half: bool = True, max_inline_bytes: int = MAX_INLINE_BYTES
) -> None:
    """Input and output are float32. With `half`, all between is float16 but the LayerNorms.

    The precision is in the graph because TensorRT 11 has no builder flag for it. Weights over
    `max_inline_bytes` go beside it, in PATH.data.
    """
    import onnx

    encoder = copy.deepcopy(sam.image_encoder).to(torch.float16 if half else torch.float32)
    size = sum(each.nbytes for each in encoder.parameters())
    with replacing(path) as partial, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of shapes becoming constants, which is intended
        (scratch := partial.with_name("traced")).mkdir()  # past 2 GB, each tensor gets a file
        traced = str(scratch / "encoder.onnx")
        pixels = torch.zeros(1, 3, sam.size, sam.size, device=sam.device)
        torch.onnx.export(
            encoder,
            (pixels,),
            traced,
            input_names=[INPUT],
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamo=False,
        )
        graph = onnx.load(traced)
        shutil.rmtree(scratch)
        is_large = size > max_inline_bytes
        onnx.save(graph, partial, save_as_external_data=is_large, location=f"{partial.name}.data")


def onnx_runtime_encoder(path: Path) -> Encoder:
    run = session(path)
    return lambda pixels: run(pixels)[0]


@torch.inference_mode()
def check_parity(sam: Sam, encoder: Encoder, name: str) -> float:
    """The lowest IoU between its masks and PyTorch's on a real photo. Raises if they deviate."""
    photo = COFFEE.read()
    pixels = sam.preprocess(photo).to(sam.device)
    reference = copy.deepcopy(sam.image_encoder).float()
    ours, theirs = (
        SamImage(run(pixels).to(sam.device), *photo.shape[:2]) for run in (reference, encoder)
    )
    cosine = float(torch.cosine_similarity(ours.features.flatten(), theirs.features.flatten(), 0))
    prompts = sam.box_prompts(ours, _BOXES)
    iou = min(
        float(((one & other).sum() + 1) / ((one | other).sum() + 1))
        for one, other in zip(sam.masks(ours, prompts), sam.masks(theirs, prompts), strict=True)
    )
    if not (iou >= MIN_IOU and cosine >= MIN_COSINE):  # NaN fails too
        raise SesameError(
            f"{name} deviates from PyTorch, and is refused: mask IoU {iou:.3f} (needs {MIN_IOU}), "
            f"feature cosine {cosine:.4f} (needs {MIN_COSINE})"
        )
    return iou
