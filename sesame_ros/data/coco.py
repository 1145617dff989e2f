"""A COCO export as labelling tools write it: one file, or a folder with one for each split."""

from __future__ import annotations

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sesame_ros.answer import Query
from sesame_ros.data.annotations import NoArea, read_object, turned
from sesame_ros.data.class_names import NOT_THINGS, spoken_names
from sesame_ros.data.photo_files import PhotoFinder
from sesame_ros.data.samples import UNRELATED, AnyOf, LabelledObject, Sample
from sesame_ros.data.splits import split_in
from sesame_ros.errors import DataError
from sesame_ros.vision.images import read_header

log = logging.getLogger(__name__)
_NOT_OBJECTS = ("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_", "labels_")


@dataclass
class CocoPhoto:
    """Sizes, boxes and masks are those of the upright photo, as `read_image` gives it."""

    path: Path
    width: int
    height: int
    objects: list[LabelledObject] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # the classes that it is known not to show


@dataclass
class CocoExport:
    photos: list[CocoPhoto]
    classes: list[str]  # as spoken: "soup can"


def annotation_files(root: Path) -> dict[str, list[Path]]:
    """The COCO files in `root` or up to two folders down, by split ("" if it has no name)."""
    found = defaultdict(list)
    for path in sorted(p for depth in range(3) for p in root.glob("*/" * depth + "*")):
        parts = path.relative_to(root).parts
        if path.suffix.lower() != ".json" or any(part.startswith(".") for part in parts):
            continue
        if path.name.startswith(_NOT_OBJECTS) and any(path.parent.glob("instances*.json")):
            continue
        if any(path.parent.glob("*refs(*")):  # a referring dataset labels only what it refers to
            continue
        content = path.read_bytes() if path.is_file() else b""
        if b'"images"' in content and (b'"annotations"' in content or b'"categories"' in content):
            found[split_in(path.relative_to(root))].append(path)
    return dict(found)


def read_file(path: Path, photos: Path) -> CocoExport:
    """One annotation file, whose photos are somewhere under the folder `photos`."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: {error}") from error
    return read_content(content, path, photos)


def read_content(content: Any, path: Path, photos: Path) -> CocoExport:
    """As `read_file`, for what was read from `path`."""
    try:
        return _read(content, _finder(path, photos), path)
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{path} is not in COCO's format: no usable {error}") from error
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: {error}") from error


def samples(export: CocoExport, dataset: str) -> Iterator[Sample]:
    """A true query for each class that a photo shows, and a false one for each that it does not."""
    for number, photo in enumerate(export.photos):
        for name in [*sorted({each.name for each in photo.objects}), *photo.absent]:
            shape = AnyOf(tuple(each for each in photo.objects if each.name == name))
            query = Query(f"the {name.removeprefix('the ')}", id=f"{dataset}/{number}/{name}")
            present, kind = (True, "") if shape.objects else (False, UNRELATED)
            yield Sample(
                query.id, dataset, photo.path, query.text, present, shape, kind, asked=query
            )


def _finder(path: Path, photos: Path) -> PhotoFinder:
    subset = path.stem.removeprefix("instances_")
    likely = [photos / "images" / subset, photos / subset]
    if path.parent.is_relative_to(photos):
        likely += [path.parent, path.parent / "images", path.parent.parent / "images"]
    return PhotoFinder(photos, [folder for folder in likely if folder.is_relative_to(photos)])


def _by_id(rows: list[dict[str, Any]], what: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for row in rows:
        if found.setdefault(str(row["id"]), row) != row:
            raise ValueError(f"two {what} have the id {row['id']}")
    return found


class _Classes:
    """The names of a file's categories, and which of them include which."""

    def __init__(self, categories: list[dict[str, Any]], used: set[str]) -> None:
        rows = _by_id(categories, "categories")
        written = {id_: str(c["name"]) for id_, c in rows.items() if c.get("name") is not None}
        above = {id_: str(rows[id_].get("supercategory")) for id_ in written}
        said = spoken_names(written.values())
        self.names = {id_: said[name] for id_, name in written.items() if said[name]}
        self._parents = {
            self.names[id_]: said[above[id_]]
            for id_ in self.names
            if above[id_] in said and above[id_] != written[id_]
        }
        # Roboflow adds a parent of all the classes, which labels nothing.
        parents = {parent for id_, parent in above.items() if parent != written[id_]}
        headings = {id_ for id_ in self.names.keys() - used if written[id_] in parents}
        asked = (name for id_, name in self.names.items() if id_ not in headings)
        self.asked = [name for name in dict.fromkeys(asked) if name not in NOT_THINGS]

    def _lineage(self, name: str) -> list[str]:
        line = [name]
        while (parent := self._parents.get(line[-1])) and parent not in line:
            line.append(parent)
        return line

    def absent(self, shown: set[str], image: dict[str, Any]) -> list[str]:
        if "neg_category_ids" in image:  # LVIS labels only some classes in each photo
            return [self.names[str(id_)] for id_ in image["neg_category_ids"]]
        implied = {name for each in shown for name in self._lineage(each)}
        return [n for n in self.asked if n not in implied and shown.isdisjoint(self._lineage(n))]


def _read(data: dict[str, Any], finder: PhotoFinder, path: Path) -> CocoExport:
    images, annotations = _by_id(data["images"], "images"), defaultdict(list)
    classes = _Classes(data["categories"], {str(a["category_id"]) for a in data["annotations"]})
    for number, annotation in enumerate(data["annotations"], 1):
        title = f"annotation {annotation.get('id', f'number {number}')}"
        if str(annotation["image_id"]) not in images:
            raise ValueError(f"{title} is of image {annotation['image_id']}, which is not listed")
        if not (name := classes.names.get(str(annotation["category_id"]))):
            raise ValueError(f"{title} is of category {annotation['category_id']}, with no name")
        if name not in NOT_THINGS:
            annotations[str(annotation["image_id"])].append((title, name, annotation))
    photos = []
    for id_, image in tqdm(images.items(), path.name, unit="photo", delay=2, leave=False):
        photos.append(photo := _read_photo(image, annotations[id_], finder))
        photo.absent = classes.absent({name for _, name, _ in annotations[id_]}, image)
    if photos and not any(photo.path.exists() for photo in photos):
        raise ValueError(f"its {len(photos)} photos are missing, such as {photos[0].path}")
    if any(annotations.values()) and not any(p.objects for p in photos):
        raise ValueError("none of its annotations has a usable box or mask")
    return CocoExport(photos, classes.asked)


def _read_photo(
    image: dict[str, Any], annotations: list[tuple[str, str, Any]], finder: PhotoFinder
) -> CocoPhoto:
    path = finder.find(image.get("file_name") or "/".join(image["coco_url"].split("/")[-2:]))
    stated = int(float(image.get("width") or 0)), int(float(image.get("height") or 0))
    width, height, orientation = read_header(path) if path.exists() else (*stated, 1)
    size = stated if all(stated) else (width, height)
    # Most tools show a photo upright. One that ignored EXIF gives itself away by the size.
    is_sideways = size != (width, height)
    if is_sideways and (orientation < 5 or size != (height, width)):
        raise ValueError(
            f"the annotations of {path} are for {size[0]}x{size[1]} pixels, "
            f"but it is {width}x{height}"
        )
    photo = CocoPhoto(path, width, height)
    for title, name, annotation in annotations:
        try:
            labelled = read_object(annotation, size if all(size) else None, name)
        except NoArea as error:
            log.warning("Left out %s, of %s: %s", title, path.name, error)
            continue
        except ValueError as error:
            raise ValueError(f"{title}, of {path.name}: {error}") from error
        photo.objects.append(turned(labelled, size, orientation) if is_sideways else labelled)
    return photo
