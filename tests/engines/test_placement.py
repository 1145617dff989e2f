"""Each engine and a training step on a pretend GPU, which raises where tensors' devices differ.

The arithmetic runs on the CPU. This checks placement, and says nothing of kernels or speed.
"""

import math

import pytest
import torch
from accelerate.state import AcceleratorState

import tiny
from helpers import iou
from sesame_ros import Outcome, load, read_image
from sesame_ros.data import datasets
from sesame_ros.engines import sesame
from sesame_ros.vision.samples import COFFEE
from sesame_training.loop import Run
from sesame_training.recipe import read_recipe


def answers(model, image, texts, **options):
    engine = load(str(model), **options)
    scene = engine.observe(image)
    given = [engine.ask(scene, text) for text in texts]
    assert [answer.error_msg for answer in given] == [""] * len(texts)
    return given


@pytest.mark.parametrize("kind", ["sesame", "chain", "release"])
def test_a_tiny_engine_answers_as_on_the_cpu(
    pretend_gpu, kind, trained, release, tiny_lmms, shapes_data, tmp_path
):
    chain = tmp_path / "chain.yaml"
    chain.write_text(f"engine: chain\nlmm: {tiny_lmms['qwen']}\ncheckpoint: {trained}")
    model = {"sesame": trained, "chain": chain, "release": release}[kind]
    image = read_image(datasets.load(shapes_data, split="train")[0].photo)
    asked = model, image, ["find red box", "find blue box"]
    expected = answers(*asked, device="cpu", precision="float32")
    with pretend_gpu() as gpu:
        given = answers(*asked, device="cuda", precision="float32")
    assert gpu.operations > 100
    for ours, theirs in zip(given, expected, strict=True):
        assert (ours.outcome, ours.reply) == (theirs.outcome, theirs.reply)
        assert ours.presence == pytest.approx(theirs.presence, abs=1e-3)
        assert iou(ours.mask, theirs.mask) > 0.99


def test_the_cascade(pretend_gpu):
    with pretend_gpu() as gpu:
        texts = COFFEE.true[0], COFFEE.false[0]
        true, false = answers("small", COFFEE.read(), texts, device="cuda", precision="float32")
    assert gpu.operations > 100
    assert true.outcome is Outcome.FOUND
    assert false.outcome is Outcome.ABSENT


def test_tensorrt_builds_before_the_language_model_loads(pretend_gpu, release, monkeypatch):
    order, load_release = [], sesame.load_release
    monkeypatch.setattr(sesame, "prepare", lambda sam: order.append(sam.size))
    monkeypatch.setattr(sesame, "load_release", lambda *a: order.append("lmm") or load_release(*a))
    with pretend_gpu():
        runtime = sesame.Runtime.choose("cuda")
        sesame.load_sesame("", str(release), sesame.Options(sam_backend="tensorrt"), runtime)
    assert order == [1024, "lmm"]


@pytest.mark.parametrize("projection", ["token", "box"])
def test_a_training_step_on_the_gpu_that_was_named(
    pretend_gpu, projection, tiny_lmms, tiny_sam, shapes_data, tmp_path, monkeypatch, request
):
    path = tiny.recipe(tmp_path, tiny_lmms["llava"], tiny_sam)
    recipe = read_recipe(str(path), [f"base.projection={projection}"])
    AcceleratorState._reset_state(True)  # accelerate remembers one device for the process
    request.addfinalizer(lambda: AcceleratorState._reset_state(True))
    with pretend_gpu() as gpu, monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "device_count", lambda: 2)
        patch.setattr(torch.accelerator, "current_accelerator", lambda *_, **__: None)  # no driver
        run = Run(recipe, shapes_data, tmp_path / "out", tmp_path / "cache", "cuda:1")
        losses = run.step(0)
        assert all(parameter.is_cuda for parameter in run.student.parameters.values())
    assert run.runtime.device == torch.device("cuda:1")
    assert gpu.operations > 100
    assert math.isfinite(losses["dice"] + losses["text"])
