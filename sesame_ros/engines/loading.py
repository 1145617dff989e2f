"""From options to a ready engine."""

from __future__ import annotations

import logging
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import torch

from sesame_ros.engines.base import Engine
from sesame_ros.engines.presets import CascadePreset, resolve
from sesame_ros.engines.self_check import require_known_answers
from sesame_ros.errors import SesameError, as_sesame_error
from sesame_ros.options import Options
from sesame_ros.runtime.cache import check_once
from sesame_ros.runtime.device import Runtime, release_memory, reuse_freed_memory
from sesame_ros.runtime.hub import quieten_transformers
from sesame_ros.runtime.tensorrt import require_tensorrt

log = logging.getLogger(__name__)
# The 7B release's weights, with 1.5 GB for activations.
GPU_BYTES_FOR_7B = {"none": 17.0e9, "8bit": 10.5e9, "4bit": 7.5e9}


def choose_model(options: Options) -> tuple[str, str]:
    """The model that `options` means, and for `auto`, why."""
    if (name := options.model.strip()).lower() != "auto":
        return name, ""
    if options.objects:
        return "small", "it can use taught objects"
    if options.backend == "onnxruntime" or options.precision == "int8":
        return "small", "it runs in int8 under ONNX Runtime"
    runtime, needed = Runtime.choose(options.device), GPU_BYTES_FOR_7B[options.quantize]
    if runtime.device.type != "cuda":
        return "small", "no GPU is in use"
    free = runtime.free_bytes()
    reason = f"the GPU has {free / 1e9:.1f} GB free, and sesame-7b needs {needed / 1e9:.1f} GB"
    return "sesame-7b" if free >= needed else "small", reason


def load_engine(options: Options | str = "auto", **changes: Any) -> Engine:
    """Load a model, downloading it on first use: `load("small", device="cpu")`.

    `options` is a model's name, or `Options`; keywords set any of its fields. Raises SesameError
    if the model cannot be loaded. It never loads another instead.
    """
    options = replace(Options(options) if isinstance(options, str) else options, **changes)
    name, reason = choose_model(options)
    if reason:
        log.info("auto chose %s, because %s", name, reason)
    preset, runtime = resolve(name), Runtime.choose(options.device, options.precision)
    preset.check_options(options)
    if options.uses_tensorrt:
        require_tensorrt(runtime.device)  # before minutes of loading
    if options.threads:
        torch.set_num_threads(options.threads)
    if not isinstance(preset, CascadePreset):  # with its graphs cached, one never imports it
        quieten_transformers()
    reuse_freed_memory()
    try:
        engine = preset.load(name, options, runtime)
        engine.tune(options)
        if files := preset.untried_weights():
            setting = options, str(runtime), torch.__version__, version("transformers")
            check_once("self-check", files, lambda: require_known_answers(engine), setting)
    except Exception as error:
        cause = as_sesame_error(error)
        raise SesameError(f"cannot load the model {name}: {cause}", cause.code) from error
    release_memory()
    log.info("Loaded %s (%s)", name, engine.runtime)
    return engine
