"""Writes a requests.jsonl of needs over COCO's boxes: one met and one unmet for each photo.

python benchmarks/needs.py COCO OUT && sesame eval OUT --out scores

The needs and the classes that serve them are model-labelled. No model or rule is fitted on them.
"""

from __future__ import annotations

import json
import random
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path
from typing import Any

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


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="with annotations/ and train2017/")
    parser.add_argument("out", type=Path)
    args, rng = parser.parse_args(), random.Random(0)
    data = json.loads((args.coco / "annotations/instances_train2017.json").read_bytes())
    names = {category["id"]: category["name"] for category in data["categories"]}
    objects: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for each in data["annotations"]:
        objects[each["image_id"]].append(each)
    args.out.mkdir(parents=True, exist_ok=True)
    lines = []
    for image in sorted(data["images"], key=lambda image: image["id"]):
        boxes = {
            need: [it["bbox"] for it in objects[image["id"]] if names[it["category_id"]] in serving]
            for need, serving in SERVED_BY.items()
        }
        met = [need for need in boxes if any(max(box[2:]) >= LEAST_SIDE for box in boxes[need])]
        if met:
            photo = args.out / image["file_name"]
            photo.unlink(missing_ok=True)
            photo.symlink_to((args.coco / "train2017" / photo.name).resolve())
            for need in rng.choice(met), rng.choice([it for it in boxes if not boxes[it]]):
                row = {"image": photo.name, "text": need, "kind": "need", "boxes": boxes[need]}
                lines.append(json.dumps(row) + "\n")
    (args.out / "requests.jsonl").write_text("".join(lines))
    print(f"Wrote {len(lines)} requests to {args.out}")


if __name__ == "__main__":
    main()
