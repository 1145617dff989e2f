"""Checks of the machine and of a model, each with what to do about it."""

from __future__ import annotations

import importlib
import platform
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec

from sesame_ros.errors import SesameError
from sesame_ros.options import Options

OK, NOTE, FAIL = "ok", "note", "FAIL"
Findings = Iterator[tuple[str, str]]
_REQUIRED = (
    "numpy cv2 torch torchvision transformers peft segment_anything timm pycocotools rosbags.image "
    "sentencepiece google.protobuf"
).split()
_OPTIONAL = {
    "rclpy": "the node; source your ROS installation",
    "sesame_ros.msg": "the node; build the package with colcon and source the workspace",
    "vision_msgs": "~/detections",
    "bitsandbytes": "quantize",
    "tensorrt": "sam_backend tensorrt",
    "tensorboard": "training",
}
_CUP = slice(15, 310), slice(165, 415)  # rows and columns in the sample photo


def download_small_models() -> None:
    from sesame_ros.engines.presets import CascadePreset, resolve
    from sesame_ros.evaluation.say import SENTENCE_MODEL
    from sesame_ros.models.regions.encoders import EncoderConfig
    from sesame_ros.runtime.hub import fetch

    preset, encoders = resolve("small-lmm"), EncoderConfig()
    assert isinstance(preset, CascadePreset)
    for name in (
        encoders.detector,
        encoders.open_detector,
        encoders.appearance,
        preset.sam,
        preset.lmm,
        SENTENCE_MODEL,
    ):
        fetch(name)
        print(f"{name} is in the cache")


def examine(options: Options) -> Findings:
    yield OK, f"Python {platform.python_version()} on {platform.machine()}"
    packages = [_imports(name) for name in _REQUIRED]
    yield from packages
    for name, purpose in _OPTIONAL.items():
        yield (OK, name) if find_spec(name) else (NOTE, f"no {name}, which is needed for {purpose}")
    if any(level == FAIL for level, _ in packages):
        return
    try:
        yield from _machine(options)
        if options.model:
            yield from _model(options)
    except SesameError as error:
        yield FAIL, str(error)


def _imports(name: str) -> tuple[str, str]:
    try:
        return OK, f"{name} {getattr(importlib.import_module(name), '__version__', '')}"
    except Exception as error:  # a mismatched binary raises all sorts
        advice = "install requirements.txt; torchvision must match torch"
        return FAIL, f"{name} does not import ({error}): {advice}"


def _machine(options: Options) -> Findings:
    import numpy
    import torch

    from sesame_ros.engines.loading import choose_model
    from sesame_ros.models.sam.tensorrt import require_tensorrt
    from sesame_ros.runtime.device import Runtime

    if find_spec("cv_bridge") and not numpy.__version__.startswith("1."):
        yield NOTE, "cv_bridge breaks beside NumPy 2: install with constraints-ros.txt"
    runtime = Runtime.choose(options.device, options.precision)
    yield (
        OK,
        f"{runtime}, {torch.get_num_threads()} threads, {runtime.free_bytes() / 1e9:.1f} GB free",
    )
    if not torch.cuda.is_available():
        yield (
            NOTE,
            "torch sees no GPU" + ("" if torch.version.cuda else ", and is a build without CUDA"),
        )
    yield (
        OK,
        "auto would choose {}, because {}".format(*choose_model(replace(options, model="auto"))),
    )
    if options.sam_backend == "tensorrt":
        yield OK, f"TensorRT {require_tensorrt(runtime.device).__version__}"


def _model(options: Options) -> Findings:
    from sesame_ros.answer import Outcome
    from sesame_ros.engines.loading import load_engine
    from sesame_ros.vision.samples import COFFEE

    engine = load_engine(options)
    scene = engine.observe(COFFEE.read())
    for text, present in ((COFFEE.true[0], True), (COFFEE.false[0], False)):
        answer = engine.ask(scene, text)
        right = answer.outcome is not Outcome.ERROR and (answer.presence >= 0.5) == present
        finding = (
            f"{text!r} ({'there' if present else 'not there'}): {answer.outcome.name}, "
            f"presence {answer.presence:.2f}, {answer.latency:.1f} s: "
            f"{answer.reply or answer.error_msg!r}"
        )
        yield OK if right else FAIL, finding
        if present and answer.instances:
            mask = answer.instances[0].mask
            on_cup = mask[_CUP].sum() > max(0.4 * mask.sum(), 0.1 * mask[_CUP].size)
            yield (OK, "the mask is on the cup") if on_cup else (FAIL, "the mask is not on the cup")
