"""Writes a requests.jsonl of ordinals, within and past the count, from COCO's boxes.

python benchmarks/ordinals.py COCO OUT && sesame eval OUT --out scores
"""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import pairwise

from coco_requests import Photo, Row, write_requests
from sesame_ros.language.text import ORDINALS

LEAST_GAP = 0.05  # between centres, of the photo's width


def about(name: str, boxes: list[list[float]], width: int, rng: random.Random) -> Iterator[Row]:
    """None for a class with two members that are hard to put in order."""
    gaps = (b - a for a, b in pairwise(box[0] + box[2] / 2 for box in boxes))
    if len(boxes) < 2 or min(gaps) < LEAST_GAP * width:
        return
    side = rng.choice(["left", "right"])
    within, ordered = rng.randrange(1, len(boxes)), boxes[:: 1 if side == "left" else -1]
    for kind, index in (("ordinal within", within), ("ordinal past", len(boxes))):
        text = f"the {ORDINALS[index]} {name} from the {side}"
        yield {"text": text, "kind": kind, "boxes": ordered[index : index + 1]}


def requests(photo: Photo, rng: random.Random) -> list[Row]:
    return [row for each in photo.countable().items() for row in about(*each, photo.width, rng)]


if __name__ == "__main__":
    write_requests(__doc__, requests)
