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
from sesame_ros.language.prompts import reasoning_question

UNRELATED = "unrelated"  # the kind of false premise that has no intended object
Box = tuple[float, float, float, float]  # x, y, width, height in pixels


class Shape(Protocol):
    @property
    def area(self) -> int:
        """In pixels, for when the photo cannot be read."""

    @property
    def boxes(self) -> list[Box]:
        """One for each object."""

    def draw(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The object's mask, and the pixels to leave out of the score, if any."""


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """COCO's run-length encoding, fit for JSON."""
    encoded = coco_mask.encode(np.asfortranarray(mask, dtype=np.uint8))
    return {"size": list(mask.shape), "counts": encoded["counts"].decode()}


def decode_mask(encoded: dict[str, Any]) -> np.ndarray:
    return np.ascontiguousarray(coco_mask.decode(encoded), dtype=bool)


def box_of(mask: np.ndarray | dict[str, Any]) -> Box:
    """Of a (height, width) mask, or of its run-length encoding. Zeros if it is empty."""
    encoded = mask if isinstance(mask, dict) else encode_mask(mask)
    x, y, width, height = coco_mask.toBbox(encoded).tolist()
    return x, y, width, height


def box_iou(one: Box, other: Box) -> float:
    return float(coco_mask.iou([list(one)], [list(other)], [0])[0, 0])


def _outline_area(points: Any) -> float:
    return cv2.contourArea(np.array(points, np.float32).reshape(-1, 2))


def _parts(annotation: dict[str, Any]) -> list[Any]:
    """Its polygons, and its run-length encodings in their compressed form."""
    parts = annotation.get("segmentation") or []
    return [
        coco_mask.frPyObjects(part, *part["size"])
        if isinstance(part, dict) and isinstance(part["counts"], list)
        else part
        for part in ([parts] if isinstance(parts, dict) else parts)
        if isinstance(part, dict) or len(part) >= 6  # pycocotools would take four numbers for a box
    ]


def _annotation_box(annotation: dict[str, Any]) -> Box:
    if annotation.get("bbox"):
        x, y, width, height = annotation["bbox"]
        return x, y, width, height
    if not (parts := _parts(annotation)):
        return 0, 0, 0, 0
    if not isinstance(parts[0], dict):
        side = int(max(map(max, parts))) + 2
        parts = coco_mask.frPyObjects(parts, side, side)
    return box_of(coco_mask.merge(parts))


def _annotation_area(annotation: dict[str, Any]) -> float:
    return sum(
        float(coco_mask.area(part)) if isinstance(part, dict) else _outline_area(part)
        for part in _parts(annotation)
    )


@dataclass(frozen=True)
class StoredShape:
    """Run-length encoded, as read from a bag."""

    mask: dict[str, Any] | None
    ignore: dict[str, Any] | None = None

    @property
    def area(self) -> int:
        return int(coco_mask.area(self.mask)) if self.mask else 0

    @property
    def boxes(self) -> list[Box]:
        return [box_of(self.mask)] if self.mask and self.area else []

    def draw(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray | None]:
        mask = decode_mask(self.mask) if self.mask else np.zeros((height, width), bool)
        return mask, decode_mask(self.ignore) if self.ignore else None


@dataclass(frozen=True)
class CocoShape:
    """The union of COCO annotations. With none, nothing."""

    annotations: tuple[dict[str, Any], ...] = ()

    @property
    def area(self) -> int:
        return round(sum(map(_annotation_area, self.annotations)))

    @property
    def boxes(self) -> list[Box]:
        return [_annotation_box(annotation) for annotation in self.annotations]

    def draw(self, height: int, width: int) -> tuple[np.ndarray, None]:
        mask = np.zeros((height, width), bool)
        for annotation in self.annotations:
            for part in _parts(annotation):
                is_encoded = isinstance(part, dict)
                mask |= decode_mask(
                    part if is_encoded else coco_mask.frPyObjects([part], height, width)[0]
                )
        return mask, None


@dataclass(frozen=True, slots=True)
class LabelledObject:
    """One object in an upright photo: its box, and its mask if it was given one."""

    box: Box
    parts: tuple[Any, ...] = ()  # COCO's polygons and run-length encodings
    name: str = ""  # of its class

    @property
    def area(self) -> int:
        outlined = _annotation_area({"segmentation": self.parts})
        return round(outlined if self.parts else self.box[2] * self.box[3])

    @property
    def boxes(self) -> list[Box]:
        return [self.box]

    def mask(self, height: int, width: int) -> np.ndarray | None:
        """(height, width) bool, or None if it has only a box."""
        return self.draw(height, width)[0] if self.parts else None

    def draw(self, height: int, width: int) -> tuple[np.ndarray, None]:
        """Its mask, or failing that, its box filled in."""
        x, y, across, down = self.box
        outline = [x, y, x + across, y, x + across, y + down, x, y + down]
        return CocoShape(({"segmentation": self.parts or [outline]},)).draw(height, width)


@dataclass(frozen=True)
class AnyOf:
    """Objects of which any one is a right answer. It draws them all."""

    objects: tuple[LabelledObject, ...] = ()

    @property
    def area(self) -> int:
        return max((each.area for each in self.objects), default=0)

    @property
    def boxes(self) -> list[Box]:
        return [each.box for each in self.objects]

    def draw(self, height: int, width: int) -> tuple[np.ndarray, None]:
        mask = np.zeros((height, width), bool)
        for each in self.objects:
            mask |= each.draw(height, width)[0]
        return mask, None


@dataclass(frozen=True)
class PolygonShape:
    """ReasonSeg's labelled polygons: painted largest first, so that small ones show."""

    shapes: tuple[dict[str, Any], ...]

    @property
    def area(self) -> int:
        return int(self._unframed().sum())

    @property
    def boxes(self) -> list[Box]:
        return [box_of(mask)] if (mask := self._unframed()).any() else []

    def _unframed(self) -> np.ndarray:
        corners = [point for shape in self.shapes for point in shape["points"]]
        width, height = np.max([(0, 0), *corners], 0).astype(int) + 1
        return self.draw(height, width)[0]

    def draw(self, height: int, width: int) -> tuple[np.ndarray, np.ndarray | None]:
        def painted(shape: dict[str, Any]) -> np.ndarray:
            canvas, points = (
                np.zeros((height, width), np.uint8),
                np.array(shape["points"], np.int32),
            )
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
    kind: str = ""  # of false premise; in a requests.jsonl, of any request
    correction: str = ""  # the true expression that a false one was made from
    true_expressions: tuple[str, ...] = ()
    is_question: bool = False  # a whole sentence, not an expression
    answer: str = ""  # the dataset's own reply to a question
    asked: Query | None = None  # as a bag holds it, or as a user would ask

    @property
    def boxes(self) -> list[Box]:
        """x, y, width, height of each object that the text means; none if it is false."""
        return self.shape.boxes if self.present else []

    @property
    def choices(self) -> tuple[Shape, ...]:
        """The answers that are right, each on its own."""
        objects = self.shape.objects if isinstance(self.shape, AnyOf) else ()
        return objects or (self.shape,)

    @property
    def has_masks(self) -> bool:
        """False if some object was labelled with a box alone."""
        return not isinstance(self.shape, AnyOf) or all(each.parts for each in self.shape.objects)

    @property
    def query(self) -> Query:
        if self.asked:
            return self.asked
        if self.is_question:
            return Query(reasoning_question(self.text), raw=True, id=self.id)
        return Query(self.text, id=self.id, bare=True)


def by_photo(samples: Iterable[Sample]) -> Iterator[tuple[Path, list[Sample]]]:
    """Group in a fixed order, so that a photo is encoded once whichever datasets use it."""
    ordered = sorted(samples, key=lambda sample: str(sample.photo))
    for photo, group in groupby(ordered, key=lambda sample: sample.photo):
        yield photo, list(group)
