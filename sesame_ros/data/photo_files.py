"""Finding the photo that a label file names, though the name is from another machine."""

from __future__ import annotations

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from sesame_ros.errors import DataError
from sesame_ros.vision.images import PHOTO_SUFFIXES


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def visible_files(root: Path, depth: float = math.inf) -> Iterator[Path]:
    """Those at most `depth` folders down, in order. Links are followed, but not in circles."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        is_last = len(Path(folder).parts) - len(root.parts) >= depth
        subfolders[:] = [] if is_last else sorted(it for it in subfolders if it[0] != ".")
        yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


def _shared_ending(one: Path, other: Path) -> int:
    pairs = zip(reversed(one.parts), reversed(other.parts), strict=False)
    return len(list(takewhile(lambda pair: plain(pair[0]) == plain(pair[1]), pairs)))


class PhotoFinder:
    """Looks in the `likely` folders in order, then anywhere under `root`."""

    def __init__(self, root: Path, likely: Sequence[Path] = ()) -> None:
        self._root, self._likely = root, [*likely, root]
        self._written_as: dict[Path, Path] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in visible_files(self._root):
            if path.name.lower().endswith(PHOTO_SUFFIXES):
                found[plain(path.name)].append(path)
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

        named = sorted(self._by_name.get(plain(written.name), []), key=fit, reverse=True)
        if len(named) > 1 and fit(named[0]) == fit(named[1]):
            raise DataError(f"the photo {written} could be {named[0]} or {named[1]}")
        return named[0] if named else self._root / written
