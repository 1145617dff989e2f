"""A memory of version 1: a zip of memory.json and one safetensors file for each keyframe."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from sesame_ros.errors import DataError

_MOST_BYTES = 64 << 20
_FEATURE = "features/"
_DEFAULT_LIMIT = 1000  # it did not record dropping views, but one this full will have


def is_version_1(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"


@contextmanager
def parts_of(path: Path) -> Iterator[Callable[[str], bytes]]:
    """Yields a function that gives each of today's parts by its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield lambda name: _part(archive, name)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(error) from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _MOST_BYTES:
        raise ValueError(f"{name} is over {_MOST_BYTES} bytes")
    return archive.read(name)


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    if name == "revision":
        return b"%d" % archive.getinfo("memory.json").CRC
    if name == "manifest":
        old = json.loads(_member(archive, "memory.json"))
        if (version := old["format_version"]) != 1:
            raise DataError(f"{archive.filename} has format version {version}, unknown in a zip")
        return json.dumps(_manifest(old, _part(archive, "revision").decode())).encode()
    if name == "forgotten":
        return save({"points": np.empty((0, 5))})
    kind, uid, *_ = name.split("/")
    arrays = load(_member(archive, f"{uid.split('-')[0]}.safetensors"))
    view = {each: arrays.pop(each) for each in ("jpeg", "depth")}
    features = {each.removeprefix(_FEATURE): it for each, it in arrays.items()}
    return save(view if kind == "view" else features)


def _manifest(old: dict[str, Any], revision: str) -> dict[str, Any]:
    return old | {
        "format_version": 2,
        "keyframes": [
            each | {"uid": f"{number:06d}-{revision}", "quarters": 0, "travelled": 0.0}
            for number, each in enumerate(old["keyframes"])
        ],
        "next_id": max((each["id"] for each in old["landmarks"]), default=0) + 1,
        "is_beyond_recall": len(old["keyframes"]) == _DEFAULT_LIMIT,
        "odometer": {"travelled": 0.0, "run": "", "last": None, "settled": np.eye(4).tolist()},
    }
