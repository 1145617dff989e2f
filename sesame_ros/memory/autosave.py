"""A running memory's file, kept up to date without ever overwriting what another wrote."""

from __future__ import annotations

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from sesame_ros.errors import DataError
from sesame_ros.memory import storage
from sesame_ros.runtime.files import locked

if TYPE_CHECKING:
    from sesame_ros.memory.views import Memory

SAVE_EVERY = 20.0  # seconds


class Autosave:
    """Any thread may call it."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._lock = memory, Lock()
        self._revision = b""  # of the file, when it was last read or written
        self._written: object = None
        self._cleared: Path | None = None  # the file that `load` would restore

    def load(self, path: Path) -> None:
        """After a `clear`, it brings back what was cleared."""
        with self._lock:
            revision = storage.revision(path)
            undoes = self._cleared == path and revision in (b"", self._revision)
            self._memory.load(_cleared(path) if undoes else path)
            self._revision, self._cleared = revision, None
            self._written = None if undoes else self._state(path)

    def save(self, path: Path) -> None:
        """All of it, over whatever is there."""
        with self._lock, locked(path):
            state = self._state(path)
            self._memory.save(path)
            self._revision, self._written, self._cleared = storage.revision(path), state, None

    def clear(self, path: Path | None) -> None:
        """What it held is set aside, beside the file."""
        with self._lock:
            if path and self._cleared != path and self._memory.keyframes:
                with locked(path):
                    self._update(path)
                    path.resolve().replace(_cleared(path))
                self._cleared = path
            self._memory.clear()

    def update(self, path: Path) -> None:
        """Write what has changed, if anything has."""
        with self._lock:
            is_due = self._written != self._state(path) if path.exists() else self._memory.keyframes
            if is_due:
                with locked(path):
                    self._update(path)

    def _update(self, path: Path) -> None:
        if storage.revision(path) not in (b"", self._revision):
            raise DataError(
                f"{path} was written by something else, so it is left alone: "
                "~/load takes it, and ~/save replaces it"
            )
        state = self._state(path)
        storage.update(path, self._memory.room)
        self._revision, self._written = storage.revision(path), state

    def _state(self, path: Path) -> object:
        room = self._memory.room
        objects, run = (room.objects.all(), room.objects.next_id), room.odometer.run
        views = [(each.uid, each.features is None) for each in room.keyframes]
        return path, views, objects, room.corrections, run, round(room.odometer.travelled, 1)


def _cleared(path: Path) -> Path:
    return path.resolve().with_name(f"{path.name}.cleared")
