"""Taught objects that follow their folder, so that a running node learns what is taught."""

from __future__ import annotations

from pathlib import Path

from sesame_ros.data.objects import folder_revision, read_objects
from sesame_ros.models.namer.clues import ClueFinder
from sesame_ros.models.namer.taught import TaughtObjects
from sesame_ros.runtime.device import Runtime


class TaughtFolder:
    def __init__(self, folder: Path, clue_finder: ClueFinder, runtime: Runtime) -> None:
        self._folder, self._clue_finder, self._runtime = folder, clue_finder, runtime
        self._revision: str | None = None
        self._objects: TaughtObjects | None = None

    def current(self) -> TaughtObjects | None:
        if (revision := folder_revision(self._folder)) != self._revision:
            views = {each.name: each.views for each in read_objects(self._folder)}
            self._objects = (
                TaughtObjects(views, self._clue_finder, self._runtime) if views else None
            )
            self._revision = revision
        return self._objects
