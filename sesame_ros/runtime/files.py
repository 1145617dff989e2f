"""Changing stored files so that no kill, full disk or second writer leaves half of one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from sesame_ros.errors import DataError


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Keep other writers off a file, as from reading it to writing it back. Readers need no lock.

    The holder may take it again. Without `wait`, a lock that another holds is an error.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        raise DataError(f"another process is writing to {path.parent}") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:  # a waiter sees that the file is gone, and makes another
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields where to write the new `path`, which takes its place if the block ends well.

    Files written beside the yielded one, such as a graph's weights, are moved before it.
    """
    if path.exists() and not path.is_file() and not path.is_dir():  # such as /dev/stdout
        yield path
        return
    path = path.resolve()
    with replacing_in(path.parent, last=path.name) as scratch:
        yield scratch / path.name


@contextmanager
def replacing_in(folder: Path, last: str) -> Iterator[Path]:
    """Yields an empty folder. If the block ends well, its files replace their likes in `folder`.

    `last` names the file that tells readers of the rest. It is moved last, and its lock is held.
    """
    scratch = folder / f".{last}.partial"
    with locked(folder / last):
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed writer left
        try:
            scratch.mkdir()
            yield scratch
            for each in filterfalse(Path.is_symlink, scratch.rglob("*")):
                _sync(each)
            for each in sorted(scratch.iterdir(), key=lambda each: each.name == last):
                _move(each, folder / each.name)
            _sync(folder)
        except OSError as error:
            if error.errno and not error.filename:  # a failed write does not name its file
                error.filename = str(folder / last)
            raise
        except SafetensorError as error:
            raise DataError(f"cannot write to {folder}: {error}") from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def claiming(folder: Path, process: int = 0) -> Iterator[None]:
    """For a long job that fills a folder bit by bit: a second one is refused while it runs.

    Each of the processes that share one job gives its own number.
    """
    is_new = not folder.exists()
    try:
        with locked(folder / f"job-{process}", wait=False):
            yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if the job left it empty


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def _move(source: Path, target: Path) -> None:
    """A new folder appears in one step. One that is there already keeps its other files."""
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        for each in source.iterdir():
            _move(each, target / each.name)
        _sync(target)
        return
    if target.is_file() and not source.is_symlink():
        shutil.copymode(target, source)
    source.replace(target)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
