"""One benchmark query with its truth, and the shapes that become its mask on demand."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from sesame_ros.answer import Query
from sesame_ros.prompts import reasoning_question

UNRELATED = "unrelated"  # the kind of false premise that has no intended object


class Shape(Protocol):
    def draw(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The object's mask, and the pixels to leave out of the score, if any."""


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """COCO's run-length encoding, fit for JSON."""
    encoded = coco_mask.encode(np.asfortranarray(mask, dtype=np.uint8))
    return {"size": list(mask.shape), "counts": encoded["counts"].decode()}


def decode_mask(encoded: dict[str, Any]) -> np.ndarray:
    return np.ascontiguousarray(coco_mask.decode(encoded), dtype=bool)


@dataclass(frozen=True)
class CocoShape:
    """The union of COCO annotations. With none, nothing."""

    annotations: tuple[dict[str, Any], ...] = ()

    def draw(self, height: int, width: int) -> tuple[np.ndarray, None]:
        mask = np.zeros((height, width), bool)
        for annotation in self.annotations:
            parts = annotation.get("segmentation") or []
            for part in [parts] if isinstance(parts, dict) else parts:
                if isinstance(part, dict):
                    plain = isinstance(part["counts"], list)
                    mask |= decode_mask(coco_mask.frPyObjects(part, *part["size"]) if plain else part)
                elif len(part) >= 6:  # pycocotools would take four numbers for a box
                    mask |= decode_mask(coco_mask.frPyObjects([part], height, width)[0])
        return mask, None


@dataclass(frozen=True)
class PolygonShape:
    """ReasonSeg's labelled polygons: painted largest first, so that small ones show."""

    shapes: tuple[dict[str, Any], ...]

    def draw(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray | None]:
        def painted(shape: dict[str, Any]) -> np.ndarray:
            canvas, points = np.zeros((height, width), np.uint8), np.array(shape["points"], np.int32)
            cv2.polylines(canvas, [points], True, (1,))
            return cv2.fillPoly(canvas, [points], (1,)) > 0

        layers = [
            (painted(shape), "ignore" in shape["label"].lower())
            for shape in self.shapes
            if shape["label"].strip().lower() != "flag"
        ]
        mask, ignore = np.zeros((2, height, width), bool)
        for area, ignored in sorted(layers, key=lambda layer: -layer[0].sum()):
            mask[area], ignore[area] = not ignored, ignored
        return mask, ignore if ignore.any() else None


@dataclass(frozen=True, slots=True)
class Sample:
    id: str
    dataset: str
    photo: Path
    text: str
    present: bool
    shape: Shape  # the intended object, also when the premise is false
    kind: str = ""  # of false premise
    correction: str = ""  # the true expression that a false one was made from
    true_expressions: tuple[str, ...] = ()
    is_question: bool = False  # a whole sentence, not an expression
    answer: str = ""  # the dataset's own reply to a false question

    @property
    def query(self) -> Query:
        if self.is_question:
            return Query(reasoning_question(self.text), raw=True, id=self.id)
        return Query(self.text, id=self.id, bare=True)


def by_photo(samples: Iterable[Sample]) -> Iterator[tuple[Path, list[Sample]]]:
    """Group in a fixed order, so that a photo is encoded once whichever datasets use it."""
    ordered = sorted(samples, key=lambda sample: str(sample.photo))
    for photo, group in groupby(ordered, key=lambda sample: sample.photo):
        yield photo, list(group)
