"""Semantic segmentation as queries: a photo's classes are true, and some others are false."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sesame_ros.data import coco
from sesame_ros.data.samples import UNRELATED, CocoShape, Sample
from sesame_training.data.box_masks import draw_missing_masks

_FORMS = ("{}", "the {}")


@dataclass
class Labelled:
    photo: Path
    classes: dict[str, list[dict[str, Any]]]  # COCO annotations by class name
    absent: list[str] | None = None  # the classes known not to be there; None: all the others


def from_export(export: coco.CocoExport) -> tuple[list[Labelled], list[str]]:
    """Its photos and all its class names. SAM draws the masks of objects with only a box."""
    draw_missing_masks(export)
    labelled = []
    for photo in export.photos:
        classes = defaultdict(list)
        for each in photo.objects:
            classes[each.name].append({"segmentation": list(each.parts), "bbox": list(each.box)})
        labelled.append(Labelled(photo.path, classes, photo.absent))
    return labelled, export.classes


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
