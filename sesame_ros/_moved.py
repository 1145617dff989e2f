"""Every released import path that has moved, and the importer that keeps it working."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Released path: today's. Both are under sesame_ros.
MODULES = {
    "accel": "models.sam",
    "accel.onnx_export": "models.sam.onnx_export",
    "accel.tensorrt": "models.sam.tensorrt",
    "bench": "evaluation.speed",
    "bench.baselines": "evaluation.speed.baselines",
    "bench.efficiency": "evaluation.speed.efficiency",
    "bench.random_7b": "evaluation.speed.random_7b",
    "bench.timing": "evaluation.speed.timing",
    "command": "language.command",
    "doctor": "evaluation.doctor",
    "engines.cascade": "engines.cascade.engine",
    "engines.corrections": "engines.cascade.corrections",
    "engines.finder": "engines.cascade.finder",
    "engines.replies": "language.replies",
    "engines.speech": "language.speech",
    "evaluation.bag_files": "data.bag_files",
    "evaluation.bag_writer": "data.bag_writer",
    "evaluation.bags": "data.bags",
    "evaluation.datasets": "data.datasets",
    "evaluation.journal": "data.journal",
    "evaluation.samples": "data.samples",
    "evaluation.sources": "data.sources",
    "expression": "language.expression",
    "geometry": "vision.geometry",
    "images": "vision.images",
    "models.appearance": "models.regions.appearance",
    "models.attention": "runtime.attention",
    "models.checkpoints": "runtime.checkpoints",
    "models.detectors": "models.regions.detectors",
    "models.evidence": "models.matcher.evidence",
    "models.generation": "models.lmm.generation",
    "models.hub": "runtime.hub",
    "models.hub_lmm": "models.lmm.hub_lmm",
    "models.int8": "runtime.int8",
    "models.lmm": "models.lmm.model",
    "models.matcher": "models.matcher.model",
    "models.merge": "models.sesame.merge",
    "models.pixels": "runtime.pixels",
    "models.projections": "models.sesame.projections",
    "models.quantize": "runtime.quantize",
    "models.regions": "models.regions.encoders",
    "models.release": "models.sesame.release",
    "models.release_lmm": "models.lmm.release_lmm",
    "models.runtime": "runtime.device",
    "models.sam": "models.sam.model",
    "models.sam_encoder": "models.sam.encoder",
    "models.sesame": "models.sesame.model",
    "models.trained": "models.sesame.trained",
    "models.untaught": "models.matcher.untaught",
    "overlay": "vision.overlay",
    "progress": "runtime.progress",
    "prompts": "language.prompts",
    "samples": "vision.samples",
    "settings": "runtime.settings",
    "thresholds": "engines.thresholds",
}
# Names that were renamed, or that went to another module than the rest of theirs.
NAMES = {
    "evaluation.sources:Source": "data.sources:QuerySource",
    "models.regions:Frame": "models.regions.encoders:Regions",
}
PRESETS = {"cascade-7b": "chain-7b"}


def forward(module: str) -> Callable[[str], Any]:
    """A module-level `__getattr__` for the names that `module` had at a release."""
    old = module.removeprefix("sesame_ros.")

    def find(name: str) -> Any:
        home, attribute = NAMES.get(f"{old}:{name}", f"{MODULES.get(old, old)}:{name}").split(":")
        if not name.startswith("__"):
            members = vars(import_module(f"sesame_ros.{home}"))
            if attribute in members:
                return members[attribute]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class MovedModules(MetaPathFinder, Loader):
    """An old path gives the very same module, so patching and `isinstance` work through either."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        # A module that became a folder is still there, and forwards its own names.
        if package == "sesame_ros" and old in MODULES and not MODULES[old].startswith(f"{old}."):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("sesame_ros.")
        sys.modules[module.__name__] = home = import_module(f"sesame_ros.{MODULES[old]}")
        if any(name.startswith(f"{old}:") for name in NAMES):
            vars(home)["__getattr__"] = forward(module.__name__)
