"""Folders with a label file for each photo: which file is whose, and in which split."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sesame_ros.data import coco
from sesame_ros.data.photo_files import plain, visible_files
from sesame_ros.data.splits import UNDIVIDED, split_in, split_named
from sesame_ros.errors import DataError
from sesame_ros.vision.images import PHOTO_SUFFIXES

_DEPTH = 4  # as in VOCdevkit/VOC2012/ImageSets/Main/
_MARKS = {".json": (b'"shapes"', b'"imagePath"'), ".xml": (b"<annotation", b"<filename")}
_YOLO_NAMES = re.compile(r"(classes|labels)\.txt|.*\.(names|labels)")
_NOT_PHOTOS = re.compile("segmentation|mask|depth|visuali")


@dataclass
class LabelFolder:
    root: Path
    # By label file. A YOLO photo with no objects needs none, and stands for itself.
    photos: dict[Path, Path | None]
    splits: dict[str, list[Path]]
    yolo_names: Path | None

    def read(self, labels: list[Path]) -> coco.CocoExport:
        if not find_spec("supervision"):
            advice = "pip install 'supervision==0.34.*'"
            raise DataError(f"reading {self.root} needs the extra `labels`: {advice}")
        from sesame_ros.data import label_formats

        yolo = label_formats.Yolo(self.yolo_names) if self.yolo_names else None
        images, annotations = [], []
        for label in tqdm(labels, "Labels", unit="photo", delay=2, leave=False):
            if not (photo := self.photos[label]):
                raise DataError(f"{label} has no photo of its name in {self.root}")
            size, objects = label_formats.read(label, photo, yolo)
            name = str(photo.relative_to(self.root))
            images.append({"id": name, "file_name": name, "width": size[0], "height": size[1]})
            annotations += [
                each | {"id": f"{number} in {label.name}", "image_id": name}
                for number, each in enumerate(objects, 1)
            ]
        names = yolo.names.values() if yolo else sorted({a["category_id"] for a in annotations})
        content: dict[str, Any] = {"images": images, "annotations": annotations}
        content["categories"] = [{"id": name, "name": name} for name in names]
        return coco.read_content(content, self.root, self.root)


def find(root: Path) -> LabelFolder | None:
    """LabelMe's files, or else Pascal VOC's, or else YOLO's."""
    files = list(visible_files(root, _DEPTH))
    by_stem = defaultdict(list)
    for path in files:
        if path.suffix.lower() in PHOTO_SUFFIXES:
            by_stem[plain(path.stem)].append(path)
    labels, names = _marked(files, ".json") or _marked(files, ".xml"), None
    if not labels and (labels := _yolo_labels(files, set(by_stem), root)):
        names = _yolo_names(files, root)
    if not labels or (names is None and labels[0].suffix.lower() == ".txt"):
        return None
    photos = {label: _photo_of(label, by_stem[plain(label.stem)], root) for label in labels}
    _check_distinct(photos)
    if names:  # where labels lie among the photos, one that has none may not have been looked at
        apart = {it.parent for label, it in photos.items() if it and it.parent != label.parent}
        taken = {(it.parent, it.stem) for it in photos.values() if it}
        others = (path for paths in by_stem.values() for path in paths if path.parent in apart)
        photos |= {path: path for path in others if (path.parent, path.stem) not in taken}
    return LabelFolder(root, photos, _by_split(photos, files, root), names)


def _marked(files: list[Path], suffix: str) -> list[Path]:
    paths = (path for path in files if path.suffix.lower() == suffix)
    return [path for path in paths if all(map(path.read_bytes().__contains__, _MARKS[suffix]))]


def _yolo_labels(files: list[Path], stems: set[str], root: Path) -> list[Path]:
    return [
        path
        for path in files
        if path.suffix.lower() == ".txt"
        and not _YOLO_NAMES.fullmatch(path.name.lower())
        and (plain(path.stem) in stems or "labels" in path.relative_to(root).parts)
    ]


def _yolo_names(files: list[Path], root: Path) -> Path | None:
    """The nearest data.yaml, or else list of names. Several lists must agree."""
    for path in sorted(files, key=lambda path: len(path.parts)):
        is_yaml = path.suffix.lower() in (".yaml", ".yml")
        if is_yaml and re.search(rb"\bnames\W? *:", path.read_bytes()):
            return path
    lists = [path for path in files if _YOLO_NAMES.fullmatch(path.name.lower())]
    if len({tuple(path.read_bytes().split()) for path in lists}) > 1:
        raise DataError(f"{root} has lists of classes that differ: {', '.join(map(str, lists))}")
    return lists[0] if lists else None


def _photo_of(label: Path, namesakes: list[Path], root: Path) -> Path | None:
    """The one whose folders are most like the label's: images/val/ for labels/val/."""
    folder = label.parent.relative_to(root)

    def fit(photo: Path) -> tuple[bool, bool, int]:
        theirs = photo.parent.relative_to(root)
        is_photo = not _NOT_PHOTOS.search(theirs.name.lower())
        return theirs == folder, is_photo, len({*theirs.parts} & {*folder.parts})

    def is_in_another_split(photo: Path) -> bool:
        return len({split_in(folder), split_in(photo.parent.relative_to(root))} - {UNDIVIDED}) > 1

    found = sorted((it for it in namesakes if not is_in_another_split(it)), key=fit, reverse=True)
    if len(found) > 1 and fit(found[0]) == fit(found[1]):
        raise DataError(f"{label} could be of {found[0]} or {found[1]}")
    return found[0] if found else None


def _check_distinct(photos: dict[Path, Path | None]) -> None:
    owners: dict[Path, Path] = {}
    for label, photo in photos.items():
        if photo and owners.setdefault(photo, label) != label:
            raise DataError(f"{photo} is labelled by both {owners[photo]} and {label}: keep one")


def _by_split(
    photos: dict[Path, Path | None], files: list[Path], root: Path
) -> dict[str, list[Path]]:
    """By the folders' names, or else by lists such as train.txt and val.txt."""
    listed: dict[str, dict[str, None]] = defaultdict(dict)
    for path in files:
        if path.suffix == ".txt" and (split := split_named(path.stem)) and path not in photos:
            for line in path.read_text("utf-8-sig").splitlines():
                name = plain(line.strip().replace("\\", "/").rpartition("/")[2])
                stem, suffix = os.path.splitext(name)
                listed[stem if suffix in PHOTO_SUFFIXES else name][split] = None
    splits = defaultdict(list)
    for label, photo in photos.items():
        folders = (each.parent.relative_to(root) for each in (label, photo or label))
        named = next(filter(None, map(split_in, folders)), None)
        for split in [named] if named else listed.get(plain(label.stem), [UNDIVIDED]):
            splits[split].append(label)
    return dict(splits)
