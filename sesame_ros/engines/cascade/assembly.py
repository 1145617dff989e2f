"""A cascade put together from the parts that its preset names."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from sesame_ros.engines.cascade.engine import CascadeEngine
from sesame_ros.engines.cascade.finder import Finder
from sesame_ros.engines.presets import CascadePreset
from sesame_ros.engines.talker import Talker
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime


def assemble(name: str, preset: CascadePreset, options: Options, runtime: Runtime) -> CascadeEngine:
    matcher = Matcher.load(Path(preset.matcher))
    config = replace(matcher.encoders, detector=preset.detector or matcher.encoders.detector)
    finder = Finder(RegionEncoders(config, runtime), matcher)
    talker = Talker.load(preset, options, runtime) if preset.lmm else None
    return CascadeEngine(name, runtime, finder, preset.load_sam(runtime), talker, preset.blend)
