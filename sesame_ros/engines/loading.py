"""From options to a ready engine."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

import torch
import transformers

from sesame_ros.engines.base import Engine
from sesame_ros.engines.cascade.engine import CascadeEngine
from sesame_ros.engines.cascade.finder import Finder
from sesame_ros.engines.chain import ChainEngine
from sesame_ros.engines.presets import CascadePreset, ChainPreset, resolve
from sesame_ros.engines.sesame import Manner, SesameEngine
from sesame_ros.engines.talker import Talker
from sesame_ros.errors import SesameError, as_sesame_error
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sam.tensorrt import accelerate, require_tensorrt
from sesame_ros.models.sesame import trained
from sesame_ros.models.sesame.release import is_release, load_release, load_release_sam
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime, release_memory, reuse_freed_memory
from sesame_ros.runtime.hub import fetch
from sesame_ros.runtime.quantize import BITS

log = logging.getLogger(__name__)
# The 7B release's weights, with 1.5 GB for activations.
GPU_BYTES_FOR_7B = {"none": 17.0e9, "8bit": 10.5e9, "4bit": 7.5e9}


def choose_model(options: Options) -> tuple[str, str]:
    """The model that `options` means, and for `auto`, why."""
    if (name := options.model.strip()).lower() != "auto":
        return name, ""
    runtime, needed = Runtime.choose(options.device), GPU_BYTES_FOR_7B[options.quantize]
    if runtime.device.type != "cuda":
        return "small", "no GPU is in use"
    free = runtime.free_bytes()
    reason = f"the GPU has {free / 1e9:.1f} GB free, and sesame-7b needs {needed / 1e9:.1f} GB"
    return "sesame-7b" if free >= needed else "small", reason


def load_engine(options: Options | str = "auto") -> Engine:
    """Raises SesameError if the model cannot be loaded. It never loads another instead."""
    options = Options(options) if isinstance(options, str) else options
    name, reason = choose_model(options)
    if reason:
        log.info("auto chose %s, because %s", name, reason)
    preset, runtime = resolve(name), Runtime.choose(options.device, options.precision)
    if options.sam_backend == "tensorrt":
        require_tensorrt(runtime.device)  # before minutes of loading
    if options.threads:
        torch.set_num_threads(options.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    reuse_freed_memory()
    try:
        engine: Engine
        if isinstance(preset, CascadePreset):
            engine = _cascade(name, preset, options, runtime)
        elif isinstance(preset, ChainPreset):
            talker = Talker(HubLmm(preset.lmm, runtime, BITS[options.quantize]))
            engine = ChainEngine(name, talker, _sesame(name, preset.checkpoint, options, runtime))
        else:
            engine = _sesame(name, preset.checkpoint, options, runtime)
        tune(engine, options)
    except Exception as error:
        cause = as_sesame_error(error)
        raise SesameError(f"cannot load the model {name}: {cause}", cause.code) from error
    release_memory()
    log.info("Loaded %s (%s)", name, engine.runtime)
    return engine


def tune(engine: Engine, options: Options) -> Engine:
    """Apply the options that trade start-up time for speed."""
    drawer = engine.segmenter if isinstance(engine, ChainEngine) else engine
    assert isinstance(drawer, (CascadeEngine, SesameEngine))
    if options.sam_backend == "tensorrt":
        accelerate(drawer.sam if isinstance(drawer, CascadeEngine) else drawer.model.sam)
    if options.compile and isinstance(drawer, SesameEngine):
        drawer.generator.compile()
    return engine


def load_sam(options: Options, runtime: Runtime) -> Sam:
    """A model's pretrained SAM, without the rest of it."""
    preset = resolve(choose_model(options)[0])
    if isinstance(preset, CascadePreset):
        return Sam.from_hub(preset.sam, runtime, preset.sam_size)
    if ((folder := fetch(preset.checkpoint)) / trained.MANIFEST).exists():
        base, _ = trained.read_manifest(folder)
        if not is_release(folder := fetch(base.lmm)):
            return Sam.from_hub(base.sam, runtime, base.sam_size)
    return load_release_sam(folder, runtime)


def _cascade(name: str, preset: CascadePreset, options: Options, runtime: Runtime) -> CascadeEngine:
    matcher = Matcher.load(Path(preset.matcher))
    config = replace(matcher.encoders, detector=preset.detector or matcher.encoders.detector)
    finder = Finder(RegionEncoders(config, runtime), matcher)
    talker = Talker(HubLmm(preset.lmm, runtime, BITS[options.quantize])) if preset.lmm else None
    sam = Sam.from_hub(preset.sam, runtime, preset.sam_size)
    return CascadeEngine(name, runtime, finder, sam, talker, preset.blend)


def _sesame(name: str, checkpoint: str, options: Options, runtime: Runtime) -> SesameEngine:
    folder, bits = fetch(checkpoint), BITS[options.quantize]
    if (folder / trained.MANIFEST).exists():
        base, manifest = trained.read_manifest(folder)
        load, manner, lmm = trained.load_trained, Manner(**manifest["manner"]), fetch(base.lmm)
    elif is_release(folder):
        load, manner, lmm = load_release, Manner(), folder
    else:
        raise SesameError(
            f"{folder} is neither a training output (no {trained.MANIFEST}) nor a checkpoint "
            "in the release's format (no config.json with mm_hidden_size)"
        )
    if is_release(lmm) and runtime.device.type == "cpu" and options.precision == "auto":
        runtime = Runtime(runtime.device, torch.float32)  # the precision that it is verified in
    model = load(folder, runtime, bits, options.tower, options.whole_frame)
    return SesameEngine(name, runtime, model, manner)
