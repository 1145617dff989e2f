"""A memory as one file: a zip of memory.json and a safetensors file for each keyframe."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sesame_ros.errors import DataError
from sesame_ros.memory.keyframes import MAX_BYTES, Keyframe
from sesame_ros.memory.landmarks import Landmark
from sesame_ros.vision.lens import Intrinsics

FORMAT_VERSION = 1
_MANIFEST, _FEATURE = "memory.json", "features/"
_MANIFEST_BYTES = 64 << 20


@dataclass
class Stored:
    frame: str
    signature: str
    keyframes: Sequence[Keyframe]
    landmarks: Sequence[Landmark]


def write(path: Path, stored: Stored) -> None:
    """An earlier file stays whole until the new one is complete."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "frame": stored.frame,
        "signature": stored.signature,
        "landmarks": [asdict(each) for each in stored.landmarks],
        "keyframes": [
            {
                "stamp": each.stamp,
                "frame_id": each.frame_id,
                "camera": asdict(each.camera),
                "pose": each.pose.tolist(),
                "indexed": each.features is not None,
            }
            for each in stored.keyframes
        ],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        with zipfile.ZipFile(partial, "w") as archive:
            archive.writestr(_MANIFEST, json.dumps(manifest, default=float))
            for number, each in enumerate(stored.keyframes):
                arrays = {_FEATURE + name: it for name, it in (each.features or {}).items()}
                arrays |= {"jpeg": np.frombuffer(each.jpeg, np.uint8), "depth": each.millimetres}
                arrays = {name: np.ascontiguousarray(it) for name, it in arrays.items()}
                archive.writestr(f"{number:06d}.safetensors", save(arrays))
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def read(path: Path, max_keyframes: int) -> Stored:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(_member(archive, _MANIFEST, _MANIFEST_BYTES))
            if (version := manifest["format_version"]) > FORMAT_VERSION:
                raise DataError(
                    f"{path} has format version {version}; "
                    f"this release reads up to {FORMAT_VERSION}"
                )
            if (count := len(manifest["keyframes"])) > max_keyframes:
                raise DataError(f"{path} has {count} keyframes: raise the limit of {max_keyframes}")
            keyframes = [
                _keyframe(about, _member(archive, f"{number:06d}.safetensors", 2 * MAX_BYTES))
                for number, about in enumerate(manifest["keyframes"])
            ]
            landmarks = [Landmark(**each) for each in manifest["landmarks"]]
            return Stored(manifest["frame"], manifest["signature"], keyframes, landmarks)
    except OSError as error:
        raise DataError(f"cannot read the memory {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a saved memory, or is damaged: {error}") from error


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    if archive.getinfo(name).file_size > most:
        raise ValueError(f"{name} is over {most} bytes")
    return archive.read(name)


def _keyframe(about: dict[str, Any], packed: bytes) -> Keyframe:
    arrays = load(packed)
    jpeg, depth = arrays.pop("jpeg").tobytes(), arrays.pop("depth")
    camera = Intrinsics(**about["camera"] | {"distortion": tuple(about["camera"]["distortion"])})
    pose = np.array(about["pose"], float).reshape(4, 4)
    keyframe = Keyframe(jpeg, depth, camera, pose, int(about["stamp"]), about["frame_id"])
    if about["indexed"]:
        keyframe.features = {name.removeprefix(_FEATURE): it for name, it in arrays.items()}
    return keyframe
