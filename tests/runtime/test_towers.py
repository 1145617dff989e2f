"""Towers under ONNX Runtime, and the export that TensorRT reads."""

import os

import onnx
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.models.regions.appearance import AppearanceEncoder
from sesame_ros.models.regions.detectors import Detector
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.runtime import graphs
from sesame_ros.runtime.cache import cache_folder
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.towers import Plan, Tower, start

CPU = Runtime.choose("cpu", "float32")
ONNX = CPU.with_backend("onnxruntime")


class Mixer(Tower):
    def __init__(self, folder):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 64, bias=False))
        self.load_state_dict(load_file(folder / "model.safetensors"), strict=False)

    def tolerant(self):
        return [self.layers]

    def forward(self, tokens):
        return (self.layers(tokens.to(next(self.parameters()).dtype)).float(),)


class Untraceable(Mixer):
    def forward(self, tokens):
        return (super().forward(tokens)[0] * (-1) ** len(tokens.tolist()),)


def save_weights(folder, seed):
    weights = torch.randn(3, 64, 64, generator=torch.Generator().manual_seed(seed)) / 8
    tensors = {"0.weight": weights[0], "0.bias": weights[1, 0], "2.weight": weights[2]}
    save_file({f"layers.{k}": v.clone() for k, v in tensors.items()}, folder / "model.safetensors")


def tokens(count):
    return torch.randn(count, 64, generator=torch.Generator().manual_seed(count))


def cached():
    [graph] = cache_folder().glob("*.onnx")
    return graph


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    save_weights(tmp_path, 0)

    def make_plan(make=Mixer):
        examples = [[tokens(4)], [tokens(7)]]
        return Plan("mixer", tmp_path, lambda: make(tmp_path), lambda: examples, (1, 64), (99, 64))

    return make_plan


def test_one_huge_token_does_not_drown_the_others_in_int8(plan):
    inputs = tokens(9)
    inputs[0] *= 1000
    [ours], [exact] = (start(plan(), runtime)(inputs) for runtime in (ONNX, CPU))
    assert torch.cosine_similarity(ours, exact).min() > 0.995
    products = [node.op_type for node in onnx.load(cached()).graph.node if "MatMul" in node.op_type]
    assert products == ["DynamicQuantizeMatMul"] * 2


def test_a_graph_is_made_once_and_again_for_new_weights(plan, tmp_path):
    [first] = start(plan(), ONNX)(tokens(3))
    assert torch.equal(start(plan(make=None), ONNX)(tokens(3))[0], first)
    save_weights(tmp_path, 1)
    assert not torch.allclose(start(plan(), ONNX)(tokens(3))[0], first, atol=0.1)


def test_a_graph_that_deviates_is_refused_and_not_kept(plan, tmp_path):
    with pytest.raises(SesameError, match="mixer deviates from PyTorch"):
        start(plan(Untraceable), ONNX)
    assert not list((tmp_path / "cache/sesame_ros").iterdir())


@pytest.mark.parametrize("suffix", ["", ".data", ".xxh3"])
@pytest.mark.parametrize("damage", ["zeros", "cut", "gone"])
def test_a_damaged_graph_is_made_again(plan, suffix, damage, caplog):
    [before] = start(plan(), ONNX)(tokens(3))
    file = cached().with_name(cached().name + suffix)
    stat = file.stat()
    os.truncate(file, stat.st_size // 2)
    if damage == "zeros":
        os.truncate(file, stat.st_size)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    if damage == "gone":
        file.unlink()
    assert torch.equal(start(plan(), ONNX)(tokens(3))[0], before)
    assert caplog.text.count("Preparing the mixer") == 2


def test_onnx_runtime_is_the_default_only_where_it_keeps_the_precision_asked_for():
    assert CPU.with_backend().backend == "onnxruntime"
    assert CPU.with_backend("auto", "float32").backend == "torch"
    with pytest.raises(SesameError, match="int8 on a CPU"):
        CPU.with_backend("onnxruntime", "float32")


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: AppearanceEncoder(EncoderConfig().appearance, ONNX),
        lambda: Detector(EncoderConfig().detector, CPU, 96),
    ],
    ids=["appearance", "detector"],
)
def test_a_real_tower_exports_in_half_precision_for_tensorrt(tmp_path, make):
    real = make().plan
    real.export(path := tmp_path / "tower.onnx", CPU.device, half=True)
    assert path.stat().st_size < 200e6
    assert real.check(graphs.session(path), "the graph") > 0.999
