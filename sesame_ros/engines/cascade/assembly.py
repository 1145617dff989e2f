"""A cascade put together from the parts that its preset names, and the loaders of our own parts."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sesame_ros.engines.cascade.engine import CascadeEngine
from sesame_ros.engines.cascade.finder import Finder
from sesame_ros.engines.cascade.grounder import TrainedGrounder
from sesame_ros.engines.cascade.keys import CascadeKeys
from sesame_ros.engines.cascade.taught_folder import TaughtFolder
from sesame_ros.engines.cascade.zooming import ZoomingDrawer
from sesame_ros.engines.parts import Drawer, Grounder
from sesame_ros.engines.registry import lookup
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer import model as namer
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.models.sam2.drawer import Sam2Drawer, is_sam2
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.towers import Plan

if TYPE_CHECKING:  # SAM 1 takes seconds to import, and small does not use it
    from sesame_ros.models.sam.model import Sam


def assemble(name: str, preset: CascadeKeys, options: Options, runtime: Runtime) -> CascadeEngine:
    speaker = preset.speaker or ("lmm" if preset.lmm else "")
    roles = {"grounder": preset.grounder, "drawer": preset.drawer, "speaker": speaker}
    loaders = {role: lookup(role, part) for role, part in roles.items() if part}
    # Another detector may not export.
    stays_in_torch = preset.backend == "torch" or (preset.uses_matcher and preset.detector)
    if options.backend != "auto" or not stays_in_torch:
        runtime = runtime.with_backend(options.backend, options.precision)
    # The drawer first: building a TensorRT engine wants the GPU to itself.
    drawer = loaders["drawer"](preset, options, runtime)
    grounder = loaders["grounder"](preset, options, runtime)
    talker = loaders["speaker"](preset, options, runtime) if speaker else None
    return CascadeEngine(name, runtime, grounder, drawer, talker, preset.blend)


def _encoders(preset: CascadeKeys, matcher: Matcher, runtime: Runtime) -> RegionEncoders:
    detector = preset.detector or matcher.encoders.detector
    return RegionEncoders(replace(matcher.encoders, detector=detector), runtime)


def image_towers(preset: CascadeKeys, runtime: Runtime) -> list[Plan]:
    """Those of the trained grounder."""
    if not preset.uses_matcher:
        return []
    encoders = _encoders(preset, Matcher.load(Path(preset.matcher)), runtime)
    return [encoders.detector.plan, encoders.open_detector.plan, encoders.appearance.plan]


def trained_grounder(preset: CascadeKeys, options: Options, runtime: Runtime) -> Grounder:
    folder = Path(preset.matcher)
    matcher = Matcher.load(folder)
    encoders = _encoders(preset, matcher, runtime)
    grounder = TrainedGrounder(encoders, matcher, namer.Namer.load(folder))
    if options.objects:
        objects = Path(options.objects).expanduser()
        grounder.taught_folder = TaughtFolder(objects, grounder.clue_finder, runtime)
        grounder.taught_names()  # a folder that cannot be read fails the load
    return grounder


def matcher_grounder(preset: CascadeKeys, options: Options, runtime: Runtime) -> Grounder:
    matcher = Matcher.load(Path(preset.matcher))
    return Finder(_encoders(preset, matcher, runtime), matcher)


def pretrained_sam(preset: CascadeKeys, runtime: Runtime) -> Sam | Sam2Drawer:
    if is_sam2(preset.sam):
        return Sam2Drawer(preset.sam, runtime, preset.sam_size)
    from sesame_ros.models.sam.model import Sam

    return Sam.from_hub(preset.sam, runtime, preset.sam_size)


def sam_drawer(preset: CascadeKeys, options: Options, runtime: Runtime) -> Drawer:
    sam = pretrained_sam(
        preset, runtime.with_backend("tensorrt") if options.uses_tensorrt else runtime
    )
    if isinstance(sam, Sam2Drawer):
        return ZoomingDrawer(sam)
    if options.uses_tensorrt:
        from sesame_ros.models.sam.tensorrt import accelerate

        accelerate(sam)
    return sam
