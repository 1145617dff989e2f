from importlib.util import find_spec

import numpy as np
import onnx
import pytest
import torch
from segment_anything.modeling import ImageEncoderViT
from transformers import SamModel

from helpers import iou, sesame
from sesame_ros.engines.loading import load_engine
from sesame_ros.errors import SesameError
from sesame_ros.models.sam import onnx_export, tensorrt
from sesame_ros.models.sam.model import Sam
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch
from sesame_ros.vision.samples import COFFEE

CPU = Runtime.choose("cpu", "float32")


@pytest.fixture
def sam(tiny_sam):
    return Sam.from_hub(str(tiny_sam), CPU, 256)


@pytest.mark.slow
@torch.inference_mode()
def test_real_weights_give_the_masks_of_transformers_sam_model():
    sam = Sam.from_hub("facebook/sam-vit-base", CPU)
    photo, box = COFFEE.read(), torch.tensor([[0.28, 0.04, 0.69, 0.77]])
    image = sam.encode(photo)
    [ours] = sam.masks(image, sam.box_prompts(image, box))
    corners = box * torch.tensor(photo.shape[1::-1] * 2) * sam.size / max(photo.shape) - 0.5
    stock = SamModel.from_pretrained(fetch("facebook/sam-vit-base"))
    output = stock(sam.preprocess(photo), input_boxes=corners[None], multimask_output=False)
    assert ours.mean() > 0.1
    assert iou(ours, sam.to_mask(image, output.pred_masks[0, 0])) > 0.999


@torch.inference_mode()
def test_the_fused_encoder_equals_metas(sam):
    pixels = sam.preprocess(COFFEE.read())
    theirs = ImageEncoderViT.forward(sam.image_encoder, pixels)
    torch.testing.assert_close(sam.image_encoder(pixels), theirs, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_exported_real_weights_match_pytorch(tmp_path):
    sam = Sam.from_hub("facebook/sam-vit-base", CPU, 512)
    onnx_export.export_encoder(sam, tmp_path / "sam.onnx", half=False)
    encoder = onnx_export.onnx_runtime_encoder(tmp_path / "sam.onnx")
    assert onnx_export.check_parity(sam, encoder, "ONNX") >= 0.99


def test_a_half_precision_graph_keeps_layer_norm_in_float32(sam, tmp_path):
    sam.image_encoder.pos_embed.data += 300 * torch.linspace(-1, 1, 16)  # squares overflow float16
    onnx_export.export_encoder(sam, path := tmp_path / "sam.onnx")
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    by_operation = {
        kind: {types[node.output[0]] for node in graph.node if node.op_type == kind}
        for kind in ("LayerNormalization", "MatMul")
    }
    assert by_operation["LayerNormalization"] == {onnx.TensorProto.FLOAT}
    assert by_operation["MatMul"] == {onnx.TensorProto.FLOAT16}
    assert onnx_export.check_parity(sam, onnx_export.onnx_runtime_encoder(path), "ONNX") > 0.97


def test_large_weights_go_beside_the_graph(sam, tmp_path):
    onnx_export.export_encoder(sam, path := tmp_path / "sam.onnx", half=False, max_inline_bytes=0)
    assert path.stat().st_size < (tmp_path / "sam.onnx.data").stat().st_size
    assert onnx_export.check_parity(sam, onnx_export.onnx_runtime_encoder(path), "ONNX") > 0.99


@pytest.mark.parametrize("damage", [lambda x: x * np.nan, lambda x: x.flip(2)])
def test_an_encoder_that_deviates_is_refused(sam, damage):
    with pytest.raises(SesameError, match="deviates"):
        onnx_export.check_parity(sam, lambda pixels: damage(sam.image_encoder(pixels)), "it")


def test_export_takes_a_releases_sam(release, tmp_path, capsys):
    flags = ["--model", release, "--device", "cpu", "--float32"]
    assert sesame("export", *flags, "--out", tmp_path / "sam.onnx") == 0
    assert "1024 px" in capsys.readouterr().out


def test_engines_are_cached_by_weights_gpu_version_and_precision(sam):
    keys = [("A", "10"), ("B", "10"), ("A", "11"), ("A", "10", False)]
    paths = [tensorrt.engine_path(sam, *key) for key in keys]
    assert tensorrt.engine_path(sam, "A", "10") == paths[0]
    sam.image_encoder.pos_embed.data += 1
    assert len({*paths, tensorrt.engine_path(sam, "A", "10")}) == 5


@pytest.mark.skipif(bool(find_spec("tensorrt")), reason="TensorRT is installed")
def test_tensorrt_without_tensorrt_is_a_clear_error():
    with pytest.raises(SesameError, match="TensorRT is not installed"):
        load_engine(Options("small", sam_backend="tensorrt"))
