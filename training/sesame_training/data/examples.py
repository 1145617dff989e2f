"""What the matcher learns from: expressions with the boxes that they mean."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sesame_ros.data import datasets
from sesame_ros.data.samples import CocoShape, Sample
from sesame_ros.models.matcher.reading import Reading
from sesame_training.data.boxes import read_box_expressions
from sesame_training.data.leaks import coco_photos

Box = list[float]  # x, y, width, height in pixels
MIN_BOX_SIDE = 16
CLASSES_PER_PHOTO = 3


@dataclass
class Example:
    photo: Path
    expression: Reading
    present: bool
    boxes: list[Box]  # every box that fits; for a false premise, the intended one, if any
    source: str


def from_samples(samples: Iterable[Sample], source: str = "referring") -> Iterator[Example]:
    for sample in samples:
        expression = Reading.parse(sample.text)
        if expression.words and isinstance(sample.shape, CocoShape):
            boxes = [annotation["bbox"] for annotation in sample.shape.annotations]
            yield Example(sample.photo, expression, sample.present, boxes, source)


def from_box_expressions(path: Path, photos: Path) -> Iterator[Example]:
    for photo, text, box in read_box_expressions(path, photos):
        yield Example(photo, Reading.parse(text), True, [box], "box_only")


def from_box_lists(path: Path, dataset: Path, seed: int) -> Iterator[Example]:
    """Class names asked of photos whose every box is known.

    Referring datasets favour large objects, and their false premises favour a few words. Here
    small objects count, and a name is about as often there as not, so the word gives nothing away.
    """
    instances = datasets.read_data_file(dataset / "instances.json")
    names = {category["id"]: category["name"] for category in instances["categories"]}
    files, lists = coco_photos(dataset), datasets.read_data_file(path)
    held = [sorted({box["category_id"] for box in boxes}) for boxes in lists.values()]
    for image_id, listed in lists.items():
        rng = random.Random(f"{seed}/{image_id}")
        photo = files[int(image_id)]
        boxes: dict[int, list[Box]] = defaultdict(list)
        for annotation in listed:
            boxes[annotation["category_id"]].append(annotation["bbox"])
        visible = [c for c in boxes if max(min(box[2:]) for box in boxes[c]) >= MIN_BOX_SIDE]
        for category in rng.sample(visible, min(len(visible), CLASSES_PER_PHOTO)):
            for text, fitting in _ways_to_ask(names[category], boxes[category], rng):
                yield Example(photo, Reading.parse(text), True, fitting, "classes")
        # Absent classes that go with this scene are the hard ones.
        company = [
            c for other in held if set(other) & set(visible) for c in other if c not in boxes
        ]
        anything = [category for category in names if category not in boxes]
        for pool in (company or anything, company or anything, anything):
            text = rng.choice(["{}", "the {}", "a {}"]).format(names[rng.choice(pool)])
            yield Example(photo, Reading.parse(text), False, [], "classes")


def _ways_to_ask(
    name: str, boxes: list[Box], rng: random.Random
) -> Iterator[tuple[str, list[Box]]]:
    yield rng.choice(["{}", "the {}", "a {}"]).format(name), boxes
    if not 2 <= len(boxes) <= 4:
        return
    for axis, low, high in ((0, "left", "right"), (1, "top", "bottom")):
        ordered = sorted(boxes, key=lambda box: box[axis] + box[axis + 2] / 2)
        for word, (outer, inner) in ((low, ordered[:2]), (high, ordered[:-3:-1])):
            apart = abs(outer[axis] + outer[axis + 2] / 2 - inner[axis] - inner[axis + 2] / 2)
            if apart > 0.7 * max(outer[axis + 2], inner[axis + 2]):
                form = rng.choice(["{1} {0}", "the {1} {0}", "the {0} on the {1}", "{0} at {1}"])
                yield form.format(name, word), [outer]
