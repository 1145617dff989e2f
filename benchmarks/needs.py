"""Writes a requests.jsonl of needs over COCO's boxes: one met and one unmet for each photo.

python benchmarks/needs.py COCO OUT && sesame eval OUT --out scores

The needs and the classes that serve them are model-labelled. `small` is not fitted on them.
"""

from __future__ import annotations

import random

from coco_requests import Photo, Row, write_requests

LEAST_SIDE = 48  # pixels, of the largest thing that serves
SERVED_BY = {
    "something to slice the cake with": ["knife"],
    "something to keep the rain off": ["umbrella"],
    "something that tells the time": ["clock", "cell phone"],
    "something to read": ["book"],
    "something to call my mother with": ["cell phone"],
    "something to clean my teeth with": ["toothbrush"],
    "something to keep the milk cold": ["refrigerator"],
    "something to put these flowers in": ["vase"],
    "something to change the channel with": ["remote"],
    "somewhere to rinse this plate": ["sink"],
    "somewhere to take a nap": ["bed", "couch"],
    "something to type a letter on": ["keyboard", "laptop"],
    "something to pour the juice into": ["cup", "wine glass", "bottle"],
    "something to warm up my dinner": ["microwave", "oven"],
    "something to watch a film on": ["tv", "laptop"],
    "something to pack my clothes in": ["suitcase", "backpack", "handbag"],
}


def requests(photo: Photo, rng: random.Random) -> list[Row]:
    boxes = {
        need: [each["bbox"] for each in photo.objects if each["name"] in serving]
        for need, serving in SERVED_BY.items()
    }
    met = [need for need in boxes if any(max(box[2:]) >= LEAST_SIDE for box in boxes[need])]
    if not met:
        return []
    asked = rng.choice(met), rng.choice([need for need in boxes if not boxes[need]])
    return [{"text": need, "kind": "need", "boxes": boxes[need]} for need in asked]


if __name__ == "__main__":
    write_requests(__doc__, requests)
