"""What takes minutes to make and can be made again: graphs, engines, and checks that passed."""

from __future__ import annotations

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from sesame_ros.errors import DataError
from sesame_ros.runtime.files import locked, replacing_in

log = logging.getLogger(__name__)
_BUILD_LOCK = "build"  # one for all entries, since a build takes gigabytes of memory


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sesame_ros"


def cache_path(name: str, key: object, suffix: str) -> Path:
    """`key` holds all that the entry depends on."""
    return cache_folder() / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}{suffix}"


def cached(path: Path, build: Callable[[Path], None], notice: str) -> Path:
    """`path`, after building it if it is missing or damaged.

    `build` writes the file that it is given, and maybe its weights as NAME.data, or raises.
    """
    if is_whole(path):
        if any(path.parent.glob(".*.partial")):
            with suppress(DataError, OSError), locked(path.parent / _BUILD_LOCK, wait=False):
                _remove_unfinished(path.parent)
        return path
    log.warning(f"{path} failed its checksum. {notice}" if path.exists() else notice)
    with locked(path.parent / _BUILD_LOCK):
        _remove_unfinished(path.parent)
        if not is_whole(path):  # another process may have built it meanwhile
            with replacing_in(path.parent, last=_checksum_file(path).name) as scratch:
                (work := scratch / "work").mkdir()
                build(work / path.name)
                for part in _parts(work / path.name):
                    part.rename(scratch / part.name)
                shutil.rmtree(work)
                _checksum_file(scratch / path.name).write_text(_checksum(scratch / path.name))
    return path


def is_whole(path: Path) -> bool:
    """Every byte is read: a graph with damaged weights loads, and gives other answers."""
    try:
        return _checksum_file(path).read_bytes() == _checksum(path).encode()
    except FileNotFoundError:
        return False


def check_once(name: str, files: Iterable[Path], check: Callable[[], None], *key: object) -> None:
    """Run `check`, which raises if it fails, unless it has passed on these files as they stand."""
    stats = [(file.resolve(), file.stat()) for file in files]
    states = [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats]
    if not (passed := cache_path(name, (states, key), ".passed")).exists():
        check()
        with suppress(OSError):  # a read-only cache only costs the check at each start
            passed.parent.mkdir(parents=True, exist_ok=True)
            passed.touch()


def digest_of(path: Path, digest: Any) -> str:
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _parts(path: Path) -> list[Path]:
    data = path.with_name(f"{path.name}.data")
    return [path, data] if data.exists() else [path]


def _checksum(path: Path) -> str:
    return "".join(f"{digest_of(part, xxhash.xxh3_64())}  {part.name}\n" for part in _parts(path))


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.xxh3")


def _remove_unfinished(folder: Path) -> None:
    """Call it with the build lock held, when these can only be the remains of killed builds."""
    for scratch in folder.glob(".*.partial"):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.with_suffix(".lock").unlink(missing_ok=True)
