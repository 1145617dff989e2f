"""What a model's name means: a shipped preset, a YAML file, a folder or a hub id."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields
from pathlib import Path

from sesame_ros.errors import DataError
from sesame_ros.runtime import settings

PACKAGE = Path(__file__).parents[1]
SHIPPED = {path.stem: path for path in sorted((PACKAGE / "presets").glob("*.yaml"))}


@dataclass
class CascadePreset:
    matcher: str = "small"
    detector: str = ""  # empty: the one that the matcher was trained with
    sam: str = "facebook/sam-vit-base"
    sam_size: int = 512
    lmm: str = ""
    blend: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0])

    def __post_init__(self) -> None:
        if len(self.blend) != 3:
            raise ValueError("blend takes three numbers: for the matcher, the LMM, and a shift")


@dataclass
class SesamePreset:
    checkpoint: str


@dataclass
class ChainPreset:
    lmm: str
    checkpoint: str


Preset = CascadePreset | SesamePreset | ChainPreset
_ENGINES: dict[str, type[Preset]] = {
    "cascade": CascadePreset,
    "sesame": SesamePreset,
    "chain": ChainPreset,
}


def read_preset(path: Path) -> Preset:
    values = settings.read_yaml(path)
    engine = settings.plain_key(values.pop("engine", ""))
    if engine not in _ENGINES:
        raise DataError(f"{path}: engine must be one of {', '.join(_ENGINES)}, not {engine!r}")
    preset: Preset = settings.build(_ENGINES[engine], values, str(path))  # type: ignore[assignment]
    for part in fields(preset):
        if isinstance(name := getattr(preset, part.name), str) and name:
            setattr(preset, part.name, locate(name, path.parent))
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
        return CascadePreset(matcher=str(path))
    if (model and path.is_dir()) or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        return SesamePreset(model)
    raise DataError(
        f"the model {model!r} is no preset, folder, YAML file or hub id; "
        + settings.nearest(model, ["auto", *SHIPPED])
    )
