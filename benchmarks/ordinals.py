"""Writes a requests.jsonl of ordinals and counts, within and past the count, from COCO's boxes.

python benchmarks/ordinals.py COCO OUT && sesame eval OUT --out scores
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from coco_requests import Photo, Row, write_requests
from sesame_ros.language.text import ORDINALS, plural_of

LEAST_SIDE, LEAST_GAP = 32, 0.05  # pixels; and between centres, of the photo's width
MOST = 5


def about(name: str, objects: list[Row], width: int, rng: random.Random) -> Iterator[Row]:
    """None for a class that has a crowd, a tiny member, or two that are hard to put in order."""
    boxes = sorted((each["bbox"] for each in objects), key=lambda box: box[0] + box[2] / 2)
    is_plain = all(not it["iscrowd"] and max(it["bbox"][2:]) >= LEAST_SIDE for it in objects)
    if not is_plain or len(boxes) > MOST:
        return
    if len(boxes) > 1 or rng.random() < 0.1:
        question = f"how many {plural_of(name)} are there?"
        yield {"text": question, "kind": "how many", "boxes": boxes, "answer": len(boxes)}
    gaps = (b - a for a, b in pairwise(box[0] + box[2] / 2 for box in boxes))
    if len(boxes) < 2 or min(gaps) < LEAST_GAP * width:
        return
    side = rng.choice(["left", "right"])
    within, ordered = rng.randrange(1, len(boxes)), boxes[:: 1 if side == "left" else -1]
    for kind, index in (("ordinal within", within), ("ordinal past", len(boxes))):
        text = f"the {ORDINALS[index]} {name} from the {side}"
        yield {"text": text, "kind": kind, "boxes": ordered[index : index + 1]}


def requests(photo: Photo, rng: random.Random) -> list[Row]:
    classes = defaultdict(list)
    for each in photo.objects:
        classes[each["name"]].append(each)
    rows = [row for name, them in classes.items() for row in about(name, them, photo.width, rng)]
    if all(row["kind"] == "how many" for row in rows):
        return []
    question = f"how many {plural_of(rng.choice(photo.absent))} are there?"
    return rows + [{"text": question, "kind": "how many", "boxes": []}] * (rng.random() < 0.3)


if __name__ == "__main__":
    write_requests(__doc__, requests)
