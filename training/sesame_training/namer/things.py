"""What the namer learns from: photos with things marked as there, or as not there."""

from __future__ import annotations

import json
import logging
import random
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torchvision.ops import box_convert, box_iou

from sesame_ros.data.samples import Sample, by_photo
from sesame_ros.errors import DataError
from sesame_ros.language.expression import Expression
from sesame_ros.vision.images import read_header

log = logging.getLogger(__name__)


@dataclass
class Marks:
    """Where objects are, as fractions of the photo: boxes x0, y0, x1, y1, or points x, y."""

    places: torch.Tensor  # (objects, 4 or 2)

    @classmethod
    def of(cls, pixels: Sequence[Sequence[float]], size: Sequence[float]) -> Marks:
        """From boxes x, y, width, height or points x, y, in a photo of that width and height."""
        places, scale = torch.tensor(pixels or []).float(), torch.tensor(size)
        if places.shape[-1] == 2:
            return cls(places / scale)
        return cls(box_convert(places.view(-1, 4), "xywh", "xyxy") / scale.repeat(2))

    def __bool__(self) -> bool:
        return bool(len(self.places))

    def overlap(self, boxes: torch.Tensor) -> torch.Tensor:
        """(boxes,): IoU with the nearest object. Holding a point counts as just enough."""
        if not self:
            return torch.zeros(len(boxes))
        if self.places.shape[1] == 4:
            return box_iou(boxes, self.places).amax(1)
        points = self.places[:, None]
        return 0.5 * ((points >= boxes[:, :2]) & (points <= boxes[:, 2:])).all(2).any(0)


@dataclass
class Question:
    expression: Expression
    present: bool
    marks: Marks  # what fits; for a false premise, the object that was meant, if any
    noun_present: bool | None  # of its noun alone, if that is known
    complete: bool = False  # every object of its noun is marked


@dataclass
class Photo:
    path: Path
    group: str  # photos that share objects or a room, and so are held out together
    questions: list[Question] = field(default_factory=list)
    objects: dict[str, Marks] = field(default_factory=dict)  # individuals, or none if it lacks one
    # The fixed-class detector was trained on these very boxes, and would earn too much trust.
    hides_detector: bool = False
    describes: bool = True  # its questions may say more than a noun


def read_things(path: Path, folders: Sequence[Path]) -> list[Photo]:
    """The lines of a file in the format of docs/training.md. Its photos are in one of `folders`."""
    try:
        rows = [*map(json.loads, filter(str.strip, path.read_text("utf-8-sig").splitlines()))]
        files = [
            next((each for folder in folders if (each := folder / row["file_name"]).exists()), None)
            for row in rows
        ]
        photos = [_photo(row, file) for row, file in zip(rows, files, strict=True) if file]
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise DataError(f"cannot read the everyday things in {path}: {error!r}") from error
    if missing := [row["file_name"] for row, file in zip(rows, files, strict=True) if not file]:
        log.warning(
            "%d of the %d photos of %s are left out, such as %s: put them in %s",
            len(missing), len(rows), path.name, missing[0], folders[0],
        )  # fmt: skip
    return photos


def _photo(row: dict[str, Any], path: Path) -> Photo:
    size, meant = row.get("size") or read_header(path)[:2], row.get("meant", {})
    photo = Photo(path, row.get("group", path.name))
    for text, pixels in ({text: [] for text in row["absent"]} | row["present"]).items():
        expression, marks = Expression.parse(text), Marks.of(pixels or meant.get(text, []), size)
        is_bare = expression.says_only_the_noun
        noun_present = True if marks else False if is_bare else None
        photo.questions.append(Question(expression, bool(pixels), marks, noun_present, is_bare))
    photo.objects = {name: Marks.of(boxes, size) for name, boxes in row.get("objects", {}).items()}
    return photo


def from_samples(samples: Iterable[Sample]) -> list[Photo]:
    photos = []
    for path, group in by_photo(samples):
        photos.append(photo := Photo(path, path.name))
        size = read_header(path)[:2]
        for sample in group:
            expression = Expression.parse(sample.text)
            is_bare, was = expression.says_only_the_noun, Expression.parse(sample.correction)
            if sample.present or (sample.correction and was.thing == expression.thing):
                noun_present: bool | None = True
            else:
                noun_present = False if is_bare or sample.kind == "object" else None
            # A referring expression marks one object, and leaves the others of its kind unmarked.
            complete = is_bare and not sample.true_expressions
            marks = Marks.of(sample.shape.boxes, size)
            if expression.words:
                photo.questions.append(
                    Question(expression, sample.present, marks, noun_present, complete)
                )
    return photos


def nonsense(photo: Photo, seed: int) -> Question:
    """A made-up word, alone or before a noun that is there. Encoders see those everywhere."""
    rng = random.Random(f"{seed}/{photo.path.name}")
    if rng.random() < 0.5:
        word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 8)))
    else:
        syllables = (rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3))
        word = "".join(syllables) + rng.choice("bkpxz")
    there = [q.expression.head for q in photo.questions if q.present and q.complete]
    text = f"{word} {rng.choice(there)}" if there and rng.random() < 0.35 else word
    return Question(Expression.parse(text), False, Marks.of([], (1, 1)), False, True)
