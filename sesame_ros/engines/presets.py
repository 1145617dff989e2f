"""What a model's name means: a shipped preset, a YAML file, a folder or a hub id."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from sesame_ros.engines.cascade.keys import CascadeKeys
from sesame_ros.engines.registry import lookup
from sesame_ros.errors import DataError, SesameError
from sesame_ros.migrations import cascade_preset
from sesame_ros.options import Options
from sesame_ros.runtime import settings
from sesame_ros.runtime.hub import fetch, is_hub_id, read_json, weight_files

if TYPE_CHECKING:  # reading a preset needs no torch
    from sesame_ros.engines.base import Engine
    from sesame_ros.models.sam.model import Sam
    from sesame_ros.models.sam2.drawer import Sam2Drawer
    from sesame_ros.runtime.device import Runtime
    from sesame_ros.runtime.towers import Plan

PACKAGE = Path(__file__).parents[1]
SHIPPED = {path.stem: path for path in sorted((PACKAGE / "presets").glob("*.yaml"))}
_RELEASE = "tsunghanwu/sesame"


class Preset(ABC):
    """An engine's settings. Subclass it as a dataclass: the fields are the keys of its YAML.

    A text field that names a folder beside the YAML file arrives as that folder's path.
    """

    @abstractmethod
    def load(self, name: str, options: Options, runtime: Runtime) -> Engine: ...

    def load_sam(self, runtime: Runtime) -> Sam | Sam2Drawer:
        """Its pretrained SAM alone, for export."""
        raise DataError("this model has no SAM encoder to export")

    def towers(self, runtime: Runtime) -> list[Plan]:
        """Its other networks that look at pixels, for export."""
        return []

    def caveats(self) -> list[str]:
        """What a reader of its scores should know."""
        return []

    def check_options(self, options: Options) -> None:  # noqa: B027
        """Refuse what it cannot do, before anything is downloaded."""

    def hub_models(self, options: Options) -> list[str]:
        """The hub ids that it needs, as far as that is known without a download."""
        return _hub_ids(*vars(self).values())

    def untried_weights(self) -> list[Path]:
        """Files that this project has never run, which must pass a self-check at the first load."""
        return []


@dataclass
class CascadePreset(CascadeKeys, Preset):
    def load(self, name: str, options: Options, runtime: Runtime) -> Engine:
        from sesame_ros.engines.cascade.assembly import assemble

        return assemble(name, self, options, runtime)

    def load_sam(self, runtime: Runtime) -> Sam | Sam2Drawer:
        from sesame_ros.engines.cascade.assembly import pretrained_sam

        return pretrained_sam(self, runtime)

    def towers(self, runtime: Runtime) -> list[Plan]:
        from sesame_ros.engines.cascade.assembly import image_towers

        return image_towers(self, runtime)

    def caveats(self) -> list[str]:
        return (
            []
            if not self.uses_matcher
            else [
                "The default detector, facebook/detr-resnet-50, was trained on COCO train2017, "
                "which holds the RefCOCO photos."
            ]
        )

    def check_options(self, options: Options) -> None:
        if options.objects and self.grounder == "stock":
            raise SesameError("a stock grounder cannot use taught objects: use small")
        if options.objects and self.grounder == "matcher":
            raise SesameError(
                f"{self.matcher} has no namer, which taught objects need: train it again"
            )

    def hub_models(self, options: Options) -> list[str]:
        encoders = {}
        if self.uses_matcher:
            encoders = read_json(Path(self.matcher, "matcher.json"))["encoders"]
            encoders["detector"] = self.detector or encoders["detector"]
        sam = self.sam if self.drawer == "sam" else ""
        return _hub_ids(*encoders.values(), sam, self.lmm, self.grounding_model)


@dataclass
class SesamePreset(Preset):
    checkpoint: str

    def load(self, name: str, options: Options, runtime: Runtime) -> Engine:
        from sesame_ros.engines.sesame import load_sesame

        return load_sesame(name, self.checkpoint, options, runtime)

    def load_sam(self, runtime: Runtime) -> Sam | Sam2Drawer:
        from sesame_ros.models.sesame.trained import load_base_sam

        return load_base_sam(self.checkpoint, runtime)

    def caveats(self) -> list[str]:
        from sesame_ros.models.sesame.trained import MANIFEST, read_manifest

        folder = Path(self.checkpoint)
        chooses = (folder / MANIFEST).exists() and read_manifest(folder)[0].projection == "choice"
        return CascadePreset().caveats() if chooses else []

    def check_options(self, options: Options) -> None:
        if options.objects:
            raise SesameError("a SESAME cannot use taught objects: use small")
        if options.backend == "onnxruntime":
            raise SesameError("a SESAME cannot run under ONNX Runtime: use small")

    def hub_models(self, options: Options) -> list[str]:
        from sesame_ros.models.sesame.trained import hub_parts

        return _hub_ids(self.checkpoint, *hub_parts(self.checkpoint, options.tower))

    def untried_weights(self) -> list[Path]:
        return weight_files(fetch(self.checkpoint)) if self.checkpoint.lower() == _RELEASE else []


@dataclass
class ChainPreset(Preset):
    lmm: str
    checkpoint: str

    def load(self, name: str, options: Options, runtime: Runtime) -> Engine:
        from sesame_ros.engines.chain import ChainEngine
        from sesame_ros.engines.sesame import load_sesame
        from sesame_ros.engines.talker import Talker

        segmenter = load_sesame(name, self.checkpoint, options, runtime)  # TensorRT builds first
        return ChainEngine(name, Talker.load(self, options, runtime), segmenter)

    def load_sam(self, runtime: Runtime) -> Sam | Sam2Drawer:
        return SesamePreset(self.checkpoint).load_sam(runtime)

    def check_options(self, options: Options) -> None:
        SesamePreset(self.checkpoint).check_options(options)

    def hub_models(self, options: Options) -> list[str]:
        return _hub_ids(self.lmm, *SesamePreset(self.checkpoint).hub_models(options))

    def untried_weights(self) -> list[Path]:
        if not self.checkpoint.lower().startswith(_RELEASE):
            return []
        return [*weight_files(fetch(self.checkpoint)), *weight_files(fetch(self.lmm))]


def _hub_ids(*values: Any) -> list[str]:
    return [*dict.fromkeys(each for each in values if isinstance(each, str) and is_hub_id(each))]


def read_preset(path: Path) -> Preset:
    values = settings.read_yaml(path)
    try:
        kind = lookup("engine", values.pop("engine", ""))
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    preset = settings.build(kind, values, str(path))
    for part in fields(preset):
        if isinstance(name := getattr(preset, part.name), str) and name:
            setattr(preset, part.name, locate(name, path.parent))
    if isinstance(preset, CascadePreset):
        return replace(preset, **cascade_preset.upgrade(asdict(preset)))
    return preset


def locate(name: str, beside: Path) -> str:
    """A part's folder, if it is beside the file that names it or is shipped; else its hub id."""
    folders = (beside / Path(name).expanduser(), PACKAGE / "weights" / name)
    return next((str(folder) for folder in folders if folder.is_dir()), name)


def resolve(model: str) -> Preset:
    path = Path(model).expanduser()
    if shipped := SHIPPED.get(model.lower().replace("_", "-")):
        return read_preset(shipped)
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_preset(path)
    if (path / "matcher.json").exists():
        keys = asdict(cast(CascadePreset, resolve("small"))) | {"matcher": str(path)}
        return CascadePreset(**cascade_preset.upgrade_folder(keys))
    if (model and path.is_dir()) or is_hub_id(model):
        return SesamePreset(model)
    raise DataError(
        f"the model {model!r} is no preset, folder, YAML file or hub id; "
        + settings.nearest(model, ["auto", *SHIPPED])
    )
