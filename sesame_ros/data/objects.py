"""The folder of taught objects: `objects.json`, and a picture of each object from each side."""

from __future__ import annotations

import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from sesame_ros.data import exports
from sesame_ros.errors import DataError, SesameError
from sesame_ros.language.expression import Expression
from sesame_ros.runtime.files import locked, replacing_in, write_text
from sesame_ros.vision.images import opened_image, read_image

FORMAT_VERSION = 1
MANIFEST = "objects.json"
MAX_OBJECTS, MAX_VIEWS, MAX_NAME_WORDS = 100, 24, 8
MIN_SIDE, STORED_SIDE = 12, 448
EXPORT_VIEWS = 8


@dataclass
class TaughtObject:
    name: str
    views: Sequence[np.ndarray]  # each (height, width, 3) uint8 RGB, cropped to the object


class _StoredViews(Sequence[np.ndarray]):
    """Read and checked at once, but decoded only when used: that would be most of a load."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._packed = []
        for path in paths:
            with opened_image(path) as picture:
                picture.verify()
                self._packed.append(path.read_bytes())

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return read_image(io.BytesIO(self._packed[index]))


def name_key(name: str) -> tuple[str, ...]:
    """What tells one object's name from another's."""
    key = Expression.parse(name).key
    if not 1 <= len(key) <= MAX_NAME_WORDS:
        raise DataError(f"an object's name needs 1 to {MAX_NAME_WORDS} words, unlike {name!r}")
    return key


def cut_out(image: np.ndarray, box: Sequence[float], source: object) -> np.ndarray:
    """The pixels of the box x, y, width, height."""
    (height, width), (x, y, across, down) = image.shape[:2], box
    is_inside = min(x, y) >= -2 and x + across <= width + 2 and y + down <= height + 2
    if not is_inside or min(across, down) < MIN_SIDE:
        raise DataError(
            f"the box {' '.join(f'{each:g}' for each in box)} must be X Y WIDTH HEIGHT, at least "
            f"{MIN_SIDE} pixels each way, and inside {source}, which is {width} by {height}"
        )
    return image[max(round(y), 0) : round(y + down), max(round(x), 0) : round(x + across)]


def _listed(folder: Path) -> dict[str, list[str]]:
    """Each name's files."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if (version := manifest["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format version is {version}, and this release reads version 1")
        listed = {
            str(each["name"]): [Path(file).name for file in each["views"]]
            for each in manifest["objects"]
        }
    except FileNotFoundError:
        raise DataError(f"{folder} has no {MANIFEST}: make one with sesame teach") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"cannot read {path}: {error!r}") from error
    _check_limits(listed)
    return listed


def _check_limits(listed: dict[str, list[str]]) -> None:
    if len(listed) > MAX_OBJECTS:
        raise DataError(f"{len(listed)} objects are over the limit of {MAX_OBJECTS} for a folder")
    for name, files in listed.items():
        if not 1 <= len(files) <= MAX_VIEWS:
            raise DataError(f"{name!r} would have {len(files)} views, and needs 1 to {MAX_VIEWS}")


def folder_revision(folder: Path) -> str:
    """Changes whenever the objects do, and is cheap enough to ask before each query.

    Take it before `read_objects`, so that a change during the reading shows the next time.
    """
    try:  # pictures are named by their content, so the manifest tells all
        return hashlib.sha256((folder / MANIFEST).read_bytes()).hexdigest()
    except OSError:
        return ""


def read_objects(folder: Path) -> list[TaughtObject]:
    """Safe beside a writer, and takes no lock: the folder may be read-only."""
    while True:
        revision = folder_revision(folder)
        try:
            return [
                TaughtObject(name, _StoredViews([folder / file for file in files]))
                for name, files in _listed(folder).items()
            ]
        except SesameError:
            if folder_revision(folder) == revision:  # else an object was forgotten meanwhile
                raise


def add_objects(folder: Path, objects: Sequence[TaughtObject]) -> dict[str, int]:
    """A name that is there already gains views. Returns how many each object now has."""
    with replacing_in(folder, last=MANIFEST) as new:
        listed = _listed(folder) if (folder / MANIFEST).exists() else {}
        for each in objects:
            files = listed.setdefault(_known(each.name, listed) or " ".join(each.name.split()), [])
            for view in each.views:
                picture = Image.fromarray(view)
                picture.thumbnail((STORED_SIDE, STORED_SIDE))
                # Named by content: a name is never a path, and teaching a photo twice adds nothing.
                file = f"{hashlib.sha256(picture.tobytes()).hexdigest()[:16]}.png"
                picture.save(new / file)
                files += [file] * (file not in files)
        _check_limits(listed)
        (new / MANIFEST).write_text(_manifest(listed))
    return {name: len(files) for name, files in listed.items()}


def forget_object(folder: Path, name: str) -> dict[str, int]:
    """Removes it and its pictures. Returns how many views each other object has."""
    _listed(folder)  # before the lock, which would make a mistyped folder
    with locked(folder / MANIFEST):
        listed = _listed(folder)
        if not (known := _known(name, listed)):
            held = ", ".join(map(repr, listed)) or "nothing"
            raise DataError(f"{folder} has no object named {name!r}; it holds {held}")
        pictures = set(listed.pop(known))
        write_text(folder / MANIFEST, _manifest(listed))
        for file in pictures.difference(*listed.values()):
            (folder / file).unlink(missing_ok=True)
    return {name: len(files) for name, files in listed.items()}


def _known(name: str, listed: dict[str, list[str]]) -> str:
    """The name as it was first taught, or ""."""
    key = name_key(name)
    return next((each for each in listed if name_key(each) == key), "")


def _manifest(listed: dict[str, list[str]]) -> str:
    rows = [{"name": name, "views": files} for name, files in listed.items()]
    return json.dumps({"format_version": FORMAT_VERSION, "objects": rows}, indent=2)


def from_export(folder: Path, name: str = "") -> list[TaughtObject]:
    """Each class of an export, or the one named, from a few of its larger boxes."""
    marked = defaultdict(list)
    for photo in exports.read_folder(folder).photos:
        for thing in photo.objects:
            if min(thing.box[2:]) >= MIN_SIDE:
                marked[thing.name].append((photo.path, thing.box))
    names = [each for each in marked if not name or name_key(each) == name_key(name)]
    if name and not names and len(marked) == 1:  # its only class, under the user's own name
        names = list(marked)
    if not names:
        known = ", ".join(marked) or "none"
        raise DataError(
            f"{folder} has no usable box of {name or 'any class'}; its classes: {known}"
        )
    _check_limits({each: [""] for each in names})
    objects = []
    for each in tqdm(names, "Classes", leave=False, delay=2):
        by_size = sorted(marked[each], key=lambda pair: -pair[1][2] * pair[1][3])
        larger = by_size[: max(len(by_size) // 2, EXPORT_VIEWS)]
        spread = larger[:: -(-len(larger) // EXPORT_VIEWS)]
        views = [cut_out(read_image(path), box, path) for path, box in spread]
        objects.append(TaughtObject(name or each, views))
    return objects
