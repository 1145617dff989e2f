"""Semantic segmentation as queries: a photo's classes are true, and some others are false."""

from __future__ import annotations

import csv
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from sesame_ros.data import coco
from sesame_ros.data.class_names import NOT_THINGS, spoken_names
from sesame_ros.data.samples import UNRELATED, CocoShape, Sample, encode_mask
from sesame_ros.errors import DataError
from sesame_ros.vision.images import PHOTO_SUFFIXES, read_header, turn_upright
from sesame_training.data.box_masks import draw_missing_masks

_FORMS = ("{}", "the {}")
_NUMBERED = re.compile(r"(\d+)\s*[:,;=\t]\s*(.*)")
_NUMBERED_BY_A_SPACE = re.compile(r"(\d+)\.? +(.*)")
_CVAT_COLOUR_AND_PARTS = re.compile(r":(\d+,\d+,\d+)?:[^:]*:[^:]*$")


@dataclass
class Labelled:
    photo: Path
    classes: dict[str, list[dict[str, Any]]]  # COCO annotations by class name
    absent: list[str] | None = None  # the classes known not to be there; None: all the others


def read_coco(path: Path, photos: Path) -> tuple[list[Labelled], list[str]]:
    """The photos of a COCO-format file, and all its class names."""
    return from_export(coco.read_file(path, photos))


def from_export(export: coco.CocoExport) -> tuple[list[Labelled], list[str]]:
    """As `read_coco`. SAM draws the masks of objects that have only a box."""
    draw_missing_masks(export)
    labelled = []
    for photo in export.photos:
        classes = defaultdict(list)
        for each in photo.objects:
            classes[each.name].append({"segmentation": list(each.parts), "bbox": list(each.box)})
        labelled.append(Labelled(photo.path, classes, photo.absent))
    return labelled, export.classes


def read_class_names(path: Path, first_value: int) -> dict[int, str]:
    """Names by pixel value.

    Takes one name a line, numbered from `first_value`; lines such as "value: name"; CVAT's
    labelmap.txt; and Roboflow's _classes.csv.
    """
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    lines = [line for line in lines if line.strip(",;") and not line.startswith("#")]
    if not lines:
        raise DataError(f"{path} holds no class name")
    names = _numbered(lines, path) or {
        value: _CVAT_COLOUR_AND_PARTS.sub("", line) for value, line in enumerate(lines, first_value)
    }
    if tables := [name for name in names.values() if "\t" in name]:
        raise DataError(f"{path}: {tables[0]!r} has more columns than a value and a name")
    said = spoken_names(names.values())
    return {value: said[name] for value, name in names.items() if said[name] not in NOT_THINGS}


def _numbered(lines: list[str], path: Path) -> dict[int, str]:
    """Empty if the lines do not state their values. The first may be a table's heading."""
    # Only if all are like it, since "7 up" is a name.
    pattern = _NUMBERED_BY_A_SPACE if all(map(_NUMBERED_BY_A_SPACE.match, lines)) else _NUMBERED
    names: dict[int, str] = {}
    if not any(map(pattern.match, lines)):
        return names
    has_heading = not pattern.match(lines[0]) and bool(re.search(r"[:,;\t]", lines[0]))
    for line in lines[has_heading:]:
        if not (match := pattern.match(line)) or not match[2] or int(match[1]) in names:
            raise DataError(
                f"{path}: {line!r} should be a value of its own and a name, like 3: mug"
            )
        names[int(match[1])] = ",".join(next(csv.reader([match[2]])))  # without its quotes
    return names


def read_label_maps(maps: Path, photos: Path, names: dict[int, str]) -> list[Labelled]:
    """PNGs whose pixel values are classes, each named like its photo. Other values are skipped."""
    paths = sorted(path for path in maps.iterdir() if path.suffix.lower() == ".png")
    if maps.resolve() == photos.resolve():  # Roboflow keeps NAME_mask.png beside NAME.jpg
        paths = [path for path in paths if path.stem.endswith("_mask")] or paths
    others = sorted(set(photos.iterdir()) - set(paths))
    files = {path.stem: path for path in others if path.suffix.lower() in PHOTO_SUFFIXES}
    labelled = []
    for path in tqdm(paths, desc="Label maps"):
        if not (photo := files.get(path.stem) or files.get(path.stem.removesuffix("_mask"))):
            raise DataError(f"the label map {path} has no photo of its name in {photos}")
        values, classes = _read_label_map(path, photo), defaultdict(list)
        for value in names.keys() & set(np.unique(values).tolist()):
            classes[names[value]].append({"segmentation": encode_mask(values == value)})
        labelled.append(Labelled(photo, classes))
    return labelled


def _read_label_map(path: Path, photo: Path) -> np.ndarray:
    if (values := np.asarray(Image.open(path))).ndim != 2:
        raise DataError(f"{path} is a colour image, not a map of class numbers")
    width, height, orientation = read_header(photo)
    if values.shape != (height, width):  # perhaps drawn on the photo as it is stored
        values = turn_upright(values, orientation)
    if values.shape != (height, width):
        raise DataError(f"the label map {path} is not the size of its {width}x{height} photo")
    return values


def semantic_samples(
    labelled: list[Labelled], names: list[str], dataset: str, seed: int, false_per_photo: int = 3
) -> Iterator[Sample]:
    for number, each in enumerate(labelled):
        rng = random.Random(f"{seed}/{each.photo.name}")
        absent = [n for n in names if n not in each.classes] if each.absent is None else each.absent
        asked = [*sorted(each.classes), *rng.sample(absent, min(false_per_photo, len(absent)))]
        for index, name in enumerate(asked):
            shape = CocoShape(tuple(each.classes.get(name, ())))
            present, text = name in each.classes, rng.choice(_FORMS).format(name)
            if not present or any(part.get("segmentation") for part in shape.annotations):
                kind = "" if present else UNRELATED
                yield Sample(
                    f"{dataset}/{number}/{index}", dataset, each.photo, text, present, shape, kind
                )
