"""The photos and queries that are timed, and how many of the answers were right."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from sesame_ros.data.samples import Box, Sample, box_iou, by_photo
from sesame_ros.vision.images import read_image
from sesame_ros.vision.samples import PHOTOS


@dataclass
class Asked:
    text: str
    boxes: Sequence[Box] = ()  # any one is right; none for a false premise


Case = tuple[np.ndarray, Sequence[Asked]]  # a photo; the query on a new frame, then the follow-ups


def _shipped() -> Iterator[Case]:
    for photo in PHOTOS:
        true = (Asked(text, [box]) for text, box in zip(photo.true, photo.boxes, strict=True))
        yield photo.read(), [*true, *map(Asked, photo.false)]


def cases(frames: int, samples: Iterable[Sample] = ()) -> list[Case]:
    """Up to two true and two false queries a photo, which take turns at coming first."""
    listed = (
        (read_image(path), [Asked(each.text, each.boxes) for each in group])
        for path, group in by_photo(samples)
    )
    turns: list[Case] = []
    for image, asked in islice(cycle(listed if samples else _shipped()), frames):
        true, false = ([it for it in asked if bool(it.boxes) is side] for side in (True, False))
        mixed = [*true[:1], *false[:1], *true[1:2], *false[1:2]]
        turn = len(turns) % len(mixed)
        turns.append((image, mixed[turn:] + mixed[:turn]))
    return turns


def accuracy(answers: Sequence[tuple[Asked, Box | None]]) -> dict[str, float | None]:
    """Percentages, as in `sesame eval`. An answer is the box of what it says it found, if any."""
    found = [
        bool(box and max(box_iou(box, right) for right in asked.boxes) >= 0.5)
        for asked, box in answers
        if asked.boxes
    ]
    phantom = [box is not None for asked, box in answers if not asked.boxes]
    counts = {"found": found, "phantom": phantom}
    return {name: 100 * sum(each) / len(each) if each else None for name, each in counts.items()}
