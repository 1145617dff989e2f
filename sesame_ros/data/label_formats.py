"""One photo's YOLO, Pascal VOC or LabelMe file as COCO annotations, by way of supervision.

It is given one object at a time, since among polygons it would fill a box and call that a mask.
"""

from __future__ import annotations

import base64
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import yaml
from defusedxml.ElementTree import fromstring
from PIL import Image
from supervision import Detections
from supervision.dataset.formats.labelme import labelme_shapes_to_detections
from supervision.dataset.formats.pascal_voc import detections_from_xml_obj
from supervision.dataset.formats.yolo import yolo_annotations_to_detections

from sesame_ros.data.samples import encode_mask
from sesame_ros.errors import DataError
from sesame_ros.vision.images import check_size, read_header

Size = tuple[int, int]  # width, height
Annotation = dict[str, Any]  # its category_id is its class's name
_BOX_FIELDS = 5  # in a line of YOLO: the class, the centre and the size


class Yolo:
    """What a data.yaml or a list of names says of the lines of all label files."""

    def __init__(self, path: Path) -> None:
        self._path, about = path, {}
        try:
            text = path.read_text("utf-8-sig")
            if path.suffix.lower() in (".yaml", ".yml"):
                about = yaml.load(text, yaml.BaseLoader)  # all as text: a class may be named "no"
            listed = about.get("names") or [line for line in text.splitlines() if line.strip()]
            pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
            self.names = {int(number): name.strip() for number, name in pairs}
            if isinstance(listed, str) or (about and not about["names"]):
                raise ValueError("names is not a list")
        except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
            raise DataError(f"{path} has no usable names of classes: {error}") from error
        self._has_keypoints = "kpt_shape" in about

    def read(self, text: str, size: Size) -> Iterator[Annotation]:
        for fields in filter(None, map(str.split, text.splitlines())):
            fields = fields[:_BOX_FIELDS] if self._has_keypoints else fields
            is_outline = len(fields) > _BOX_FIELDS + 1  # a box may be followed by its score
            found = yolo_annotations_to_detections([" ".join(fields)], size, is_outline)
            assert found.class_id is not None
            if (number := int(found.class_id[0])) not in self.names:
                raise ValueError(f"class {number} has no name in {self._path}")
            yield _annotation(self.names[number], found)


def read(label: Path, photo: Path, yolo: Yolo | None) -> tuple[Size, list[Annotation]]:
    """The size of the photo as it was labelled, and its objects."""
    size = read_header(photo)[:2]
    try:
        if yolo:
            return size, [*yolo.read("" if label == photo else label.read_text("utf-8-sig"), size)]
        if label.suffix.lower() == ".xml":
            tree = fromstring(label.read_bytes().strip())
            size = _stated(tree.findtext("size/width"), tree.findtext("size/height")) or size
            return size, [_voc_object(each, size) for each in tree.findall("object")]
        content = json.loads(label.read_bytes())
        size = _stated(content.get("imageWidth"), content.get("imageHeight")) or size
        objects = defaultdict(list)
        for number, shape in enumerate(content["shapes"]):
            group = shape.get("group_id")
            objects[shape["label"], group, number if group is None else 0].append(shape)
        return size, [_labelme_object(shapes, size) for shapes in objects.values()]
    except (ParseError, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"cannot read {label}: {error}") from error


def _stated(width: Any, height: Any) -> Size | None:
    if not all(size := (int(float(width or 0)), int(float(height or 0)))):
        return None
    check_size(*size)
    return size


def _annotation(name: str, found: Detections) -> Annotation:
    left, top, right, bottom = found.xyxy[0].astype(float).round(2).tolist()
    mask = None if found.mask is None else encode_mask(np.asarray(found.mask[0]))
    box = [left, top, right - left, bottom - top]
    return {"category_id": name, "bbox": box, "segmentation": mask}


def _voc_object(element: Element, size: Size) -> Annotation:
    (alone := Element("annotation")).append(element)
    found, [name] = detections_from_xml_obj(alone, [], size)
    degrees = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    return _annotation(name, found) | {"attributes": {"rotation": float(degrees or 0)}}


def _labelme_object(shapes: list[dict[str, Any]], size: Size) -> Annotation:
    """Points and lines have no area, so an object of those alone gets neither box nor mask."""
    name = shapes[0]["label"]
    outlines = list(filter(None, map(_outline, shapes)))
    parts = [_painted(shape, size) for shape in shapes if shape.get("shape_type") == "mask"]
    if polygons := [each for each in outlines if each["shape_type"] == "polygon"]:
        found = labelme_shapes_to_detections(polygons, {name: 0}, size, with_masks=True)
        parts += map(encode_mask, np.asarray(found.mask))
    if outlines and not parts:
        return _annotation(name, labelme_shapes_to_detections(outlines, {name: 0}, size, False))
    return {"category_id": name, "segmentation": parts}


def _outline(shape: dict[str, Any]) -> dict[str, Any] | None:
    """As a rectangle or a polygon, the two that supervision reads."""
    kind, points = shape.get("shape_type") or "polygon", shape["points"]
    if kind == "rectangle":
        return shape
    if kind == "circle":
        centre, rim = np.array(points, float)
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        around = np.column_stack([np.cos(angles), np.sin(angles)])
        points = (centre + np.linalg.norm(rim - centre) * around).tolist()
    elif kind not in ("polygon", "rotation", "oriented_rectangle") or len(points) < 3:
        return None
    return shape | {"shape_type": "polygon", "points": points}


def _painted(shape: dict[str, Any], size: Size) -> dict[str, Any]:
    """A mask is a PNG of its box alone."""
    with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as patch:
        left, top = np.min(shape["points"], 0).astype(int).tolist()
        (whole := Image.new("L", size)).paste(patch.convert("L"), (left, top))
    return encode_mask(np.asarray(whole) > 0)
