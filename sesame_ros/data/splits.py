"""The splits of an export, by the names that labelling tools give them."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection
from pathlib import Path

from sesame_ros.errors import DataError

log = logging.getLogger(__name__)
UNDIVIDED = ""
_SPLITS = {"train": "train", "training": "train", "dev": "dev", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")


def split_named(name: str) -> str:
    return _SPLITS.get(name.strip().lower(), UNDIVIDED)


def split_in(path: Path) -> str:
    """The first split that a path within an export mentions."""
    words = re.findall("[a-z]+", str(path).lower())
    return next(filter(None, map(split_named, words)), UNDIVIDED)


def choose_split(splits: Collection[str], asked: str, root: Path) -> str:
    """With none asked for: val, else test, else the only one. An undivided export is `train`."""
    if not asked:
        default = next(filter(splits.__contains__, ("val", "test")), None)
        if default is not None or len(splits) == 1:
            if (chosen := default or next(iter(splits))) not in ("val", UNDIVIDED):
                log.warning("%s has no val split, so its %s split is used", root, chosen)
            return chosen
    elif (wanted := split_named(asked)) and wanted in splits:
        return wanted
    elif wanted == "train" and set(splits) == {UNDIVIDED}:
        return UNDIVIDED
    named = ", ".join(sorted(filter(None, splits))) or "none, so leave out --split"
    raise DataError(f"the export in {root} has no split {asked or 'val'!r}; it has {named}")
