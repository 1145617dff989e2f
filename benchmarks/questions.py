"""Writes a requests.jsonl of questions over COCO's boxes: counts, and some about what is absent.

python benchmarks/questions.py COCO OUT && sesame eval OUT --out scores
"""

from __future__ import annotations

import random

from coco_requests import Photo, Row, write_requests
from sesame_ros.language.text import plural_of

ABSENT = (
    "where is the {}?",
    "what colour is the {}?",
    "is the {} on the floor?",
    "what is on the {}?",
)


def requests(photo: Photo, rng: random.Random) -> list[Row]:
    """A count of each countable class, of one absent class, and another question about one."""
    if not (countable := photo.countable()):
        return []
    rows = [
        {
            "text": f"how many {plural_of(name)} are there?",
            "kind": f"how many: {('none', 'one', 'two to five')[min(len(boxes), 2)]}",
            "boxes": boxes,
            "answer": len(boxes),
        }
        for name, boxes in [*countable.items(), (rng.choice(photo.absent), [])]
    ]
    text = rng.choice(ABSENT).format(rng.choice(photo.absent))
    return [*rows, {"text": text, "kind": "about something absent", "boxes": []}]


if __name__ == "__main__":
    write_requests(__doc__, requests)
