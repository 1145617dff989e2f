"""Finding the photo that a label file names, though the name is from another machine."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from sesame_ros.errors import DataError
from sesame_ros.vision.images import PHOTO_SUFFIXES


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _shared_ending(one: Path, other: Path) -> int:
    pairs = zip(reversed(one.parts), reversed(other.parts), strict=False)
    return len(list(takewhile(lambda pair: _plain(pair[0]) == _plain(pair[1]), pairs)))


class PhotoFinder:
    """Looks in the `likely` folders in order, then anywhere under `root`."""

    def __init__(self, root: Path, likely: Sequence[Path] = ()) -> None:
        self._root, self._likely = root, [*likely, root]
        self._written_as: dict[Path, Path] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found, seen = defaultdict(list), set()
        for folder, subfolders, names in os.walk(self._root, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            for name in sorted(names):
                if name.lower().endswith(PHOTO_SUFFIXES):
                    found[_plain(name)].append(Path(folder, name))
        return found

    def find(self, name: str) -> Path:
        """The photo. If there is none, where it should be, so that reading it names it."""
        written = Path(name.strip().replace("\\", "/"))
        photo = self._search(written)
        first = self._written_as.setdefault(photo, written)
        if _shared_ending(first, written) < min(len(first.parts), len(written.parts)):
            raise DataError(f"{first} and {written} are two photos, but there is only {photo}")
        return photo

    def _search(self, written: Path) -> Path:
        if not written.is_absolute():
            for folder in self._likely:
                if os.path.isfile(folder / written):
                    return folder / written

        def fit(path: Path) -> tuple[int, list[bool]]:
            return _shared_ending(path, written), [path.is_relative_to(f) for f in self._likely]

        named = sorted(self._by_name.get(_plain(written.name), []), key=fit, reverse=True)
        if len(named) > 1 and fit(named[0]) == fit(named[1]):
            raise DataError(f"the photo {written} could be {named[0]} or {named[1]}")
        return named[0] if named else self._root / written
