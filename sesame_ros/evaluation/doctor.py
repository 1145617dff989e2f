"""Checks of the machine and of a model, each with what to do about it."""

from __future__ import annotations

import importlib
import platform
import re
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec

from sesame_ros.errors import SesameError
from sesame_ros.options import Options
from sesame_ros.runtime.onnx_runtime import try_onnxruntime

OK, NOTE, FAIL = "ok", "note", "FAIL"
Findings = Iterator[tuple[str, str]]
_REQUIRED = (
    "numpy cv2 torch torchvision transformers peft segment_anything timm pycocotools rosbags.image "
    "sentencepiece google.protobuf pydantic onnx pytransform3d filelock xxhash av pillow_heif"
).split()
_OPTIONAL = {
    "rclpy": "the node; source your ROS installation",
    "sesame_ros.msg": "the node; build the package with colcon and source the workspace",
    "vision_msgs": "~/detections",
    "bitsandbytes": "quantize",
    "tensorrt": "the back end tensorrt",
    "tensorboard": "training",
    "openai": "a judge, or an LLM behind a URL",
    "supervision": "YOLO, Pascal VOC and LabelMe folders",
    "mcp": "sesame mcp",
}
_SMALL_MODELS = ("small", "sesame-small")
_DRIVER_FOR_CUDA = {11: 450, 12: 525, 13: 580}  # the oldest that each runs on


def hub_models(model: str, options: Options | None = None) -> list[str]:
    from sesame_ros.engines.presets import resolve

    return resolve(model).hub_models(options or Options())


def download(options: Options) -> str:
    """Fetch and prepare what one model needs to run offline. Returns its name."""
    from sesame_ros.engines.loading import choose_model, load_engine
    from sesame_ros.engines.presets import CascadePreset, resolve
    from sesame_ros.runtime.hub import fetch

    name = choose_model(replace(options, model=options.model or "auto"))[0]
    (preset := resolve(name)).check_options(options)
    fetched: set[str] = set()
    while missing := [each for each in preset.hub_models(options) if each not in fetched]:
        fetched.add(missing[0])
        fetch(missing[0])  # a checkpoint names its vision tower, so ask again
    if isinstance(preset, CascadePreset):  # its first load makes its graphs
        try_onnxruntime()
        load_engine(options, model=name)
    return name


def download_all() -> None:
    """Every small model, and what needs, teaching, tracking, scoring and training use."""
    from sesame_ros.engines.presets import CascadePreset
    from sesame_ros.evaluation.say import SENTENCE_MODEL
    from sesame_ros.models.namer.taught import INSTANCE_MODEL
    from sesame_ros.models.needs.advisor import MODEL as ADVISOR
    from sesame_ros.runtime.hub import fetch
    from sesame_ros.tracking.updates import MODEL as TRACKER

    names = {name for model in _SMALL_MODELS for name in hub_models(model)}
    for name in sorted(
        names | {SENTENCE_MODEL, INSTANCE_MODEL, ADVISOR, TRACKER, CascadePreset.sam}
    ):
        fetch(name)
    download(Options("small"))


def examine(options: Options) -> Findings:
    yield OK, f"Python {platform.python_version()} on {platform.machine()}"
    packages = [_imports(name) for name in _REQUIRED]
    yield from packages
    yield (onnxruntime := _onnxruntime())
    if onnxruntime[0] == OK:
        yield _imports("rapidocr")
    for name, purpose in _OPTIONAL.items():
        yield (OK, name) if find_spec(name) else (NOTE, f"no {name}, which is needed for {purpose}")
    if any(level == FAIL for level, _ in packages):
        return
    try:
        yield from _machine(options)
        if options.model and onnxruntime[0] == OK:
            yield from _model(options)
    except SesameError as error:
        yield FAIL, str(error)


def _imports(name: str) -> tuple[str, str]:
    try:
        return OK, f"{name} {getattr(importlib.import_module(name), '__version__', '')}"
    except Exception as error:  # a mismatched binary raises all sorts
        advice = "install requirements.txt; torchvision must match torch"
        return FAIL, f"{name} does not import ({error}): {advice}"


def _onnxruntime() -> tuple[str, str]:
    try:
        return OK, f"onnxruntime {try_onnxruntime()}"
    except SesameError as error:
        return FAIL, str(error)


def _machine(options: Options) -> Findings:
    import numpy
    import torch

    from sesame_ros.engines.loading import choose_model
    from sesame_ros.runtime.device import Runtime, is_jetson
    from sesame_ros.runtime.tensorrt import require_tensorrt

    if find_spec("cv_bridge") and not numpy.__version__.startswith("1."):
        yield NOTE, "cv_bridge breaks beside NumPy 2: install with constraints-ros.txt"
    if not torch.cuda.is_available():
        driver = _nvidia_driver()
        is_wasted = (driver or is_jetson()) and options.device != "cpu"
        cause = why_no_gpu(torch.version.cuda, driver, is_jetson())
        yield FAIL if is_wasted else NOTE, f"torch sees no GPU: {cause}"
    runtime = Runtime.choose(options.device, options.precision)
    yield (
        OK,
        f"{runtime}, {torch.get_num_threads()} threads, {runtime.free_bytes() / 1e9:.1f} GB free",
    )
    automatic, reason = choose_model(replace(options, model="auto"))
    yield OK, f"auto would choose {automatic}, because {reason}"
    yield from map(_is_at_hand, hub_models(choose_model(options)[0] or automatic, options))
    if options.uses_tensorrt:
        yield OK, f"TensorRT {require_tensorrt(runtime.device).__version__}"


def _is_at_hand(hub_id: str) -> tuple[str, str]:
    from sesame_ros.runtime.hub import cached, plan_download

    if cached(hub_id):
        return OK, f"{hub_id} is in the cache"
    try:
        return NOTE, f"{hub_id} will be downloaded: {plan_download(hub_id)[1] / 1e9:.2f} GB"
    except SesameError as error:
        return FAIL, f"{error} With a network, run this again with --download."


def _nvidia_driver() -> str:
    """Its version, if it reports a GPU."""
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    try:
        printed = subprocess.run(query, capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return match[0] if (match := re.search(r"\d{3,}\.\d+", printed)) else ""


def why_no_gpu(built_for: str | None, driver: str, on_jetson: bool) -> str:
    """`built_for` is torch's CUDA version. `driver` is NVIDIA's version, or empty with no GPU."""
    if on_jetson:
        return "on a Jetson only NVIDIA's build of torch can use it, and pip may have replaced that"
    if not driver:
        return "no NVIDIA driver reports one"
    if not built_for:
        return "there is one, but this torch is a build without CUDA"
    if int(driver.split(".")[0]) < (
        needed := _DRIVER_FOR_CUDA.get(int(built_for.split(".")[0]), 0)
    ):
        return (
            f"it is built for CUDA {built_for}, which needs driver {needed} or later, and this one "
            f"is {driver}. Update the driver, or install a torch for an older CUDA"
        )
    return f"driver {driver} reports one; check CUDA_VISIBLE_DEVICES, and a container's --gpus"


def _model(options: Options) -> Findings:
    from sesame_ros.engines.loading import load_engine
    from sesame_ros.engines.self_check import known_answers

    for right, finding in known_answers(load_engine(options)):
        yield OK if right else FAIL, finding
