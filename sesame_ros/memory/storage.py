"""A memory as one SQLite file of named parts, so that saving again writes only what is new."""

from __future__ import annotations

import json
import sqlite3
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sesame_ros.errors import DataError
from sesame_ros.memory.corrections import Odometer
from sesame_ros.memory.forgotten import Forgotten
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.room import Room
from sesame_ros.migrations import memory as migration
from sesame_ros.objects.identities import Identities
from sesame_ros.objects.ids import MEMORY_IDS
from sesame_ros.objects.landmarks import Landmark
from sesame_ros.runtime.files import locked, replacing
from sesame_ros.vision.lens import Intrinsics
from sesame_ros.vision.upright import Roll

FORMAT_VERSION = 2
_TABLE = "CREATE TABLE parts (name TEXT PRIMARY KEY, crc32 INTEGER, content BLOB)"
_REWRITTEN = {"revision", "manifest", "forgotten"}  # any other name always means the same bytes


def write(path: Path, room: Room) -> None:
    """An earlier file stays whole until the new one is complete."""
    with replacing(path) as partial_file, _database(partial_file, path) as database:
        database.execute(_TABLE)
        _store(database, room.snapshot())


def update(path: Path, room: Room) -> None:
    """As `write`, over an earlier state of the same memory, in one transaction."""
    with locked(path):
        if not path.exists() or migration.is_version_1(path):
            return write(path, room)
        with _database(path, path) as database:
            _store(database, room.snapshot())


@contextmanager
def _database(file: Path, shown: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise DataError(f"cannot write the memory {shown}: {error}") from error


def _store(database: sqlite3.Connection, room: Room) -> None:
    parts: dict[str, Callable[[], bytes]] = {
        "revision": lambda: uuid.uuid4().hex.encode(),
        "manifest": lambda: json.dumps(_manifest(room), default=float).encode(),
        "forgotten": partial(_packed, {"points": room.forgotten.points}),
    }
    for each in room.keyframes:
        view = {"jpeg": np.frombuffer(each.jpeg, np.uint8), "depth": each.millimetres}
        parts[f"view/{each.uid}"] = partial(_packed, view)
        if each.features is not None:
            parts[_features_name(each.uid, room.signature)] = partial(_packed, each.features)
    held = {name for (name,) in database.execute("SELECT name FROM parts")}
    kept = (held & parts.keys()) - _REWRITTEN
    database.executemany("DELETE FROM parts WHERE name = ?", [(name,) for name in held - kept])
    for name in (each for each in parts if each not in kept):
        content = parts[name]()
        database.execute("INSERT INTO parts VALUES (?, ?, ?)", (name, zlib.crc32(content), content))


def _packed(arrays: dict[str, np.ndarray]) -> bytes:
    return save({name: np.ascontiguousarray(each) for name, each in arrays.items()})


def _features_name(uid: str, signature: str) -> str:
    return f"features/{uid}/{zlib.crc32(signature.encode()):08x}"


def _manifest(room: Room) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "frame": room.frame,
        "signature": room.signature,
        "landmarks": [asdict(each) for each in room.objects.all()],
        "next_id": room.objects.next_id,
        "is_beyond_recall": room.forgotten.is_beyond_recall,
        "odometer": room.odometer.to_json(),
        "keyframes": [
            {
                "uid": each.uid,
                "stamp": each.stamp,
                "frame_id": each.frame_id,
                "camera": asdict(each.camera),
                "pose": each.pose.tolist(),
                "quarters": each.roll.quarters,
                "travelled": each.travelled,
                "indexed": each.features is not None,
            }
            for each in room.keyframes
        ],
    }


@contextmanager
def _parts_of(path: Path) -> Iterator[Callable[[str], bytes]]:
    try:
        if migration.is_version_1(path):
            with migration.parts_of(path) as part:
                yield part
            return
        # Not read-only: SQLite may have to undo a transaction that a power cut broke off.
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as database:
            database.execute("BEGIN")  # all parts are of one state, whoever is writing
            yield partial(_part, database)
    except OSError as error:
        raise DataError(f"cannot read the memory {path}: {error.strerror}") from error
    except sqlite3.Error as error:
        fault = "is in use" if "locked" in str(error) else "is not a saved memory, or is damaged"
        raise DataError(f"{path} {fault}: {error}") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a saved memory, or is damaged: {error}") from error


def _part(database: sqlite3.Connection, name: str) -> bytes:
    row = database.execute("SELECT crc32, content FROM parts WHERE name = ?", (name,)).fetchone()
    if row is None or zlib.crc32(row[1]) != row[0]:
        raise ValueError(f"its part {name} is {'missing' if row is None else 'corrupt'}")
    return row[1]


def revision(path: Path) -> bytes:
    """Differs after every write. Empty if there is no file."""
    if not path.exists():
        return b""
    with _parts_of(path) as part:
        return part("revision")


def read(path: Path, max_keyframes: int) -> Room:
    with _parts_of(path) as part:
        manifest = json.loads(part("manifest"))
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise DataError(
                f"{path} has format version {version}; this release reads up to {FORMAT_VERSION}"
            )
        if (count := len(manifest["keyframes"])) > max_keyframes:
            raise DataError(f"{path} has {count} keyframes: raise the limit of {max_keyframes}")
        room = Room(manifest["frame"], max_keyframes)
        room.signature, room.odometer = (
            manifest["signature"],
            Odometer.from_json(manifest["odometer"]),
        )
        landmarks = [Landmark(**each) for each in manifest["landmarks"]]
        room.objects = Identities(MEMORY_IDS, int(manifest["next_id"]), landmarks)
        points = load(part("forgotten"))["points"].reshape(-1, 5)
        room.forgotten = Forgotten(points, bool(manifest["is_beyond_recall"]))
        for about in manifest["keyframes"]:
            keyframe = _keyframe(about, load(part(f"view/{about['uid']}")))
            if about["indexed"]:
                keyframe.features = load(part(_features_name(keyframe.uid, room.signature)))
            room.restore(keyframe.upright())
        return room


def _keyframe(about: dict[str, Any], view: dict[str, np.ndarray]) -> Keyframe:
    return Keyframe(
        view["jpeg"].tobytes(),
        view["depth"],
        Intrinsics(**about["camera"] | {"distortion": tuple(about["camera"]["distortion"])}),
        np.array(about["pose"], float).reshape(4, 4),
        int(about["stamp"]),
        about["frame_id"],
        Roll(int(about["quarters"]) % 4),
        float(about["travelled"]),
        about["uid"],
    )
