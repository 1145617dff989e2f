"""Engines and parts by name: ours, and those that other packages declare as entry points."""

from __future__ import annotations

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from sesame_ros.errors import DataError
from sesame_ros.runtime.settings import plain_key

# Ours are listed here and not in pyproject.toml, because colcon installs no entry points.
_BUILT_IN = {
    "engine": {
        "cascade": "sesame_ros.engines.presets:CascadePreset",
        "sesame": "sesame_ros.engines.presets:SesamePreset",
        "chain": "sesame_ros.engines.presets:ChainPreset",
    },
    "grounder": {
        "trained": "sesame_ros.engines.cascade.assembly:trained_grounder",
        "matcher": "sesame_ros.engines.cascade.assembly:matcher_grounder",
        "stock": "sesame_ros.engines.cascade.stock:stock_grounder",
    },
    "drawer": {"sam": "sesame_ros.engines.cascade.assembly:sam_drawer"},
    "speaker": {
        "lmm": "sesame_ros.engines.talker:Talker.load",
        "served": "sesame_ros.engines.served:ServedSpeaker",
    },
}


def lookup(role: str, name: str) -> Any:
    """What `name` stands for in the entry point group `sesame_ros.{role}s`."""
    group = f"sesame_ros.{role}s"
    known = {plain_key(point.name): point for point in entry_points(group=group)}
    known |= {key: EntryPoint(key, value, group) for key, value in _BUILT_IN[role].items()}
    if (point := known.get(plain_key(name))) is None:
        raise DataError(f"{role} must be one of {', '.join(known)}, not {name!r}")
    try:
        return point.load()
    except (ImportError, AttributeError) as error:
        raise DataError(f"the {role} {name} ({point.value}) does not import: {error}") from error
