"""Semantic segmentation as queries: a photo's classes are true, and some others are false."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from sesame_ros.data.datasets import read_data_file
from sesame_ros.data.samples import UNRELATED, CocoShape, Sample, encode_mask
from sesame_ros.errors import DataError

_FORMS = ("{}", "the {}")
_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png")


@dataclass
class Labelled:
    photo: Path
    classes: dict[str, list[dict[str, Any]]]  # COCO annotations by class name


def _spoken(name: str) -> str:
    """PACO's "mug:handle" -> "mug handle"; ADE20K's "sofa, couch" -> "sofa"."""
    return " ".join(name.split(",")[0].lower().replace("_", " ").replace(":", " ").split())


def read_coco(path: Path, photos: Path) -> tuple[list[Labelled], list[str]]:
    """The photos of a COCO-format file, and all its class names."""
    data = read_data_file(path)
    try:
        names = {category["id"]: _spoken(category["name"]) for category in data["categories"]}
        found = {
            i["id"]: Labelled(photos / i["file_name"], defaultdict(list)) for i in data["images"]
        }
        for annotation in data["annotations"]:
            found[annotation["image_id"]].classes[names[annotation["category_id"]]].append(
                annotation
            )
    except (KeyError, TypeError) as error:
        raise DataError(f"{path} is not in COCO's format: no usable {error}") from error
    return list(found.values()), list(dict.fromkeys(names.values()))


def read_class_names(path: Path, first_value: int) -> dict[int, str]:
    """One name a line, numbered from `first_value`, or lines of the form "value: name"."""
    names = {}
    lines = filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
    for value, line in enumerate(lines, first_value):
        number, colon, name = line.partition(":")
        numbered = colon and number.strip().isdigit()
        names[int(number) if numbered else value] = _spoken(name if numbered else line)
    if not names:
        raise DataError(f"{path} holds no class name")
    return {value: name for value, name in names.items() if name not in ("unlabeled", "background")}


def read_label_maps(maps: Path, photos: Path, names: dict[int, str]) -> list[Labelled]:
    """PNGs whose pixel values are classes, each named like its photo. Other values are skipped."""
    files = {p.stem: p for p in sorted(photos.iterdir()) if p.suffix.lower() in _PHOTO_SUFFIXES}
    paths = sorted(path for path in maps.iterdir() if path.suffix.lower() == ".png")
    labelled = []
    for path in tqdm(paths, desc="Label maps"):
        if path.stem not in files:
            raise DataError(f"the label map {path} has no photo of its name in {photos}")
        if (values := np.asarray(Image.open(path))).ndim != 2:
            raise DataError(f"{path} is a colour image, not a map of class numbers")
        classes = defaultdict(list)
        for value in names.keys() & set(np.unique(values).tolist()):
            classes[names[value]].append({"segmentation": encode_mask(values == value)})
        labelled.append(Labelled(files[path.stem], classes))
    return labelled


def semantic_samples(
    labelled: list[Labelled], names: list[str], dataset: str, seed: int, false_per_photo: int = 3
) -> Iterator[Sample]:
    for number, each in enumerate(labelled):
        rng = random.Random(f"{seed}/{each.photo.name}")
        absent = [name for name in names if name not in each.classes]
        asked = [*sorted(each.classes), *rng.sample(absent, min(false_per_photo, len(absent)))]
        for index, name in enumerate(asked):
            shape = CocoShape(tuple(each.classes.get(name, ())))
            present, text = name in each.classes, rng.choice(_FORMS).format(name)
            if not present or any(part.get("segmentation") for part in shape.annotations):
                kind = "" if present else UNRELATED
                yield Sample(
                    f"{dataset}/{number}/{index}", dataset, each.photo, text, present, shape, kind
                )
