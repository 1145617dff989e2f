"""One object's box and mask in COCO's notation, checked against its photo."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from sesame_ros.data.samples import Box, LabelledObject, box_of, encode_mask
from sesame_ros.vision.images import turn_upright


class NoArea(ValueError):
    """A slip of the mouse, which even COCO's own files hold."""


def read_object(
    annotation: Mapping[str, Any], size: tuple[int, int] | None, name: str = ""
) -> LabelledObject:
    """`size` is the photo's width and height, if known. Raises ValueError with the cause."""
    parts = _read_segmentation(annotation.get("segmentation"), size)
    if annotation.get("bbox"):
        box = _read_box(annotation)
    elif parts:
        box = _enclosing(np.concatenate([_corners(part) for part in parts]))
    else:
        raise NoArea("it has neither a bbox nor a segmentation with any area")
    for part in parts:
        if not isinstance(part, dict):
            _clip(_enclosing(_corners(part)), size, "polygon")
    if max(box[0] + box[2], box[1] + box[3]) <= 1 and 0 < box[2] * box[3] < 1:
        raise ValueError(f"its bbox {list(box)} is not in pixels")
    return LabelledObject(_clip(box, size, "bbox (x, y, width, height)"), tuple(parts), name)


def turned(labelled: LabelledObject, size: tuple[int, int], orientation: int) -> LabelledObject:
    """An object that was labelled on the stored pixels, of this width and height, set upright."""
    mask = turn_upright(labelled.draw(*size[::-1])[0], orientation)
    parts = (encode_mask(mask),) if labelled.parts else ()
    return LabelledObject(box_of(mask), parts, labelled.name)


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        if np.isfinite(numbers := np.array(values, float)).all():
            return numbers
    except (TypeError, ValueError):
        pass
    raise ValueError(f"its {what} is not a list of numbers: {str(values)[:60]}")


def _read_box(annotation: Mapping[str, Any]) -> Box:
    if (numbers := _numbers(annotation["bbox"], "bbox")).shape != (4,):
        raise ValueError(f"its bbox {annotation['bbox']} is not x, y, width, height")
    corner, size = numbers[:2], numbers[2:]
    attributes = annotation.get("attributes")
    if isinstance(attributes, dict) and (degrees := attributes.get("rotation")):  # CVAT's
        return _enclosing(cv2.boxPoints((tuple(corner + size / 2), tuple(size), float(degrees))))
    return _enclosing(np.array([corner, corner + size]))  # a box dragged backwards is negative


def _enclosing(points: np.ndarray) -> Box:
    (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    return left, top, right - left, bottom - top


def _corners(part: Any) -> np.ndarray:
    if not isinstance(part, dict):
        return np.reshape(part, (-1, 2))
    x, y, width, height = coco_mask.toBbox(part)
    return np.array([[x, y], [x + width, y + height]])


def _clip(box: Box, size: tuple[int, int] | None, what: str) -> Box:
    """Tools let a shape spill over the edge. One that is mostly outside is another photo's."""
    if not (area := box[2] * box[3]):
        raise NoArea(f"its {what} {list(box)} has no area")
    if size is None:
        return box
    inside = _enclosing(np.array([box[:2], np.add(box[:2], box[2:])]).clip(0, size))
    if inside[2] * inside[3] < area / 2:
        raise ValueError(f"its {what} at {list(box)} lies outside the {size[0]}x{size[1]} photo")
    return inside


def _read_segmentation(value: Any, size: tuple[int, int] | None) -> list[Any]:
    """Flat polygons and compressed run lengths, without those that cover nothing."""
    if not value:
        return []
    if not isinstance(value, (list, dict)):
        raise ValueError(f"its segmentation is neither polygons nor run lengths: {value!r:.60}")
    is_one_polygon = isinstance(value, list) and all(
        not isinstance(each, (list, dict)) or (isinstance(each, list) and len(each) == 2)
        for each in value
    )
    parts = [
        _read_runs(part, size) if isinstance(part, dict) else _read_polygon(part)
        for part in ([value] if isinstance(value, dict) or is_one_polygon else value)
    ]
    return [part for part in parts if part]


def _read_polygon(points: Any) -> list[float] | None:
    if (numbers := _numbers(points, "polygon").ravel()).size % 2:
        raise ValueError(f"its polygon has {numbers.size} numbers, which are not x, y pairs")
    corners = numbers.reshape(-1, 2).astype(np.float32)
    has_area = len(corners) >= 3 and cv2.contourArea(cv2.convexHull(corners)) > 0
    return numbers.tolist() if has_area else None


def _read_runs(encoded: dict[str, Any], size: tuple[int, int] | None) -> dict[str, Any] | None:
    if (shape := _numbers(encoded.get("size"), "mask's size")).shape != (2,):
        raise ValueError("its mask's size is not height, width")
    height, width = map(int, shape)
    if size and (width, height) != size:
        raise ValueError(f"its mask is {width}x{height}, but the photo is {size[0]}x{size[1]}")
    counts = encoded.get("counts")
    runs = _numbers(_unpack(counts) if isinstance(counts, str) else counts, "mask's counts")
    if runs.ndim != 1 or (runs < 0).any() or runs.sum() != width * height:
        raise ValueError(
            f"its run lengths add up to {runs.sum():.0f}, not to {width}x{height} pixels"
        )
    if not runs[1::2].any():
        return None
    if not isinstance(counts, str):
        plain = {"size": [height, width], "counts": runs.astype(int).tolist()}
        counts = coco_mask.frPyObjects(plain, height, width)["counts"].decode()
    return {"size": [height, width], "counts": counts}


def _unpack(counts: str) -> list[int]:
    """COCO's compressed run lengths. pycocotools decodes them without checking their sum.

    A character holds five bits and a flag for more. From the fourth on, a run is stored as its
    difference from the run before last.
    """
    runs: list[int] = []
    value = shift = 0
    for character in counts:
        code = ord(character) - 48
        value, shift = value | (code & 31) << shift, shift + 5
        if shift > 60:
            raise ValueError("its mask's counts are not run lengths")
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
