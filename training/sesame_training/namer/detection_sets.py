"""Photos of detection sets as questions: some things that are boxed in each, and some not."""

from __future__ import annotations

import logging
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

import torch
import yaml

from sesame_ros.data import datasets
from sesame_ros.errors import DataError
from sesame_ros.language.expression import Expression
from sesame_ros.vision.images import read_header
from sesame_training.data.leaks import coco_photos
from sesame_training.namer.things import Marks, Photo, Question

log = logging.getLogger(__name__)
Box = Sequence[float]  # x0, y0, x1, y1 as fractions of the photo
LEAST_SIDE = 20  # pixels: a noun is asked for only if one of its boxes is about this big
FIRST_INDOOR_CATEGORY = 44  # COCO's, "bottle"


@dataclass
class DetectionSet:
    """An entry of detection-sets.yml, which explains the keys."""

    source: str
    licence: str
    photos: str
    labels: str
    most: int
    classes: dict[str | int, list[str]]
    sparse: list[str] = field(default_factory=list)
    asked: int = 3

    def read(self, folder: Path) -> Iterator[Photo]:
        labels = {path.stem: path for path in folder.glob(self.labels)}
        paths = [path for path in folder.glob(self.photos) if path.stem in labels]
        for path in sorted(paths, key=lambda path: zlib.crc32(path.name.encode()))[: self.most]:
            boxes = _read_boxes(labels[path.stem], read_header(path)[:2])
            yield questioned(path, folder.name, boxes, self.classes, self.sparse, self.asked)


def read_sets(path: Path, folder: Path) -> list[Photo]:
    """The sets that the file at `path` lists, each from its own folder in `folder`."""
    photos = []
    try:
        for name, keys in yaml.safe_load(path.read_text("utf-8-sig")).items():
            listed = DetectionSet(**keys)
            if not (found := list(listed.read(folder / name))):
                log.warning(
                    "%s is left out: check out %s as %s", name, listed.source, folder / name
                )
            photos += found
    except (
        OSError,
        ValueError,
        TypeError,
        RuntimeError,
        yaml.YAMLError,
        ElementTree.ParseError,
    ) as error:
        raise DataError(f"cannot read the detection sets of {path}: {error!r}") from error
    return photos


def read_box_lists(path: Path, dataset: Path, most: int) -> list[Photo]:
    """The `most` photos of COCO with the most kinds of indoor thing in their lists of boxes."""
    categories = datasets.read_data_file(dataset / "instances.json")["categories"]
    names = {each["id"]: [each["name"]] for each in categories}
    files, lists = coco_photos(dataset), datasets.read_data_file(path)
    kinds = {key: {box["category_id"] for box in boxes} for key, boxes in lists.items()}
    indoors = {category for category in names if category >= FIRST_INDOOR_CATEGORY}
    photos = []
    for key in sorted(lists, key=lambda key: (-len(kinds[key] & indoors), -int(key)))[:most]:
        file, listed = files[int(key)], lists[key]
        places = Marks.of([box["bbox"] for box in listed], read_header(file)[:2]).places.tolist()
        boxes = [(box["category_id"], place) for box, place in zip(listed, places, strict=True)]
        classes = {category: names[category] for category in sorted(indoors | kinds[key])}
        photos.append(replace(questioned(file, "coco", boxes, classes), hides_detector=True))
    return photos


def questioned(
    path: Path,
    source: str,
    boxes: Sequence[tuple[str | int, Box]],
    classes: Mapping[str | int, Sequence[str]],
    sparse: Sequence[str] = (),
    asked: int = 3,
) -> Photo:
    """At most `asked` true questions, and about as many false ones."""
    rng, size = random.Random(path.name), torch.tensor(read_header(path)[:2])
    marked = defaultdict(list)
    for label, box in boxes:
        for wording in classes.get(label, []):
            marked[wording].append(box)
    there = {label for label, _ in boxes}
    true, false = [], []
    for label, wordings in classes.items():
        wording = rng.choice(wordings)
        if label in there:
            places = torch.tensor(marked[wording])
            if ((places[:, 2:] - places[:, :2]) * size).prod(1).max() >= LEAST_SIDE**2:
                true.append(wording)
        elif wording not in marked and wording not in sparse:
            false.append(wording)
    true, false = (list(dict.fromkeys(rng.sample(each, len(each)))) for each in (true, false))
    true = true[:asked]
    photo = Photo(path, source, describes=False)
    for text in true + false[: max(len(true), 2)]:
        marks = Marks(torch.tensor(marked.get(text, [])).view(-1, 4))
        photo.questions.append(
            Question(Expression.parse(text), bool(marks), marks, bool(marks), text not in sparse)
        )
    return photo


def _read_boxes(path: Path, size: Sequence[int]) -> list[tuple[str | int, Box]]:
    """From Pascal VOC's XML, or lines of YOLO's boxes, YOLO's polygons, or a name and corners."""
    scale = torch.tensor([*size, *size])
    if path.suffix == ".xml":
        corners = "xmin", "ymin", "xmax", "ymax"
        rows = [
            [each.findtext("name", ""), *(each.findtext(f"bndbox/{key}", "") for key in corners)]
            for each in ElementTree.parse(path).iter("object")
        ]
    else:
        rows = [line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    boxes: list[tuple[str | int, Box]] = []
    for label, *words in rows:
        if not label.isdigit():
            boxes.append((label, (torch.tensor([*map(float, words[:4])]) / scale).tolist()))
            continue
        points = torch.tensor([*map(float, words)]).view(-1, 2)
        if len(points) == 2:  # a centre and a size
            points = points[0] + torch.tensor([[-0.5], [0.5]]) * points[1]
        boxes.append((int(label), torch.cat([points.amin(0), points.amax(0)]).tolist()))
    return boxes
