"""Writes a requests.jsonl of ordinals and counts, within and past the count, from COCO's boxes.

python benchmarks/ordinals.py COCO OUT && sesame eval OUT --out scores
"""

from __future__ import annotations

import json
import random
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from sesame_ros.language.text import ORDINALS, plural_of

LEAST_SIDE, LEAST_GAP = 32, 0.05  # pixels; and between centres, of the photo's width
MOST = 5
Row = dict[str, Any]


def requests(name: str, objects: list[Row], width: int, rng: random.Random) -> Iterator[Row]:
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


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path, help="with annotations/ and train2017/")
    parser.add_argument("out", type=Path)
    args, rng = parser.parse_args(), random.Random(0)
    data = json.loads((args.coco / "annotations/instances_train2017.json").read_bytes())
    names = {category["id"]: category["name"] for category in data["categories"]}
    objects: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for each in data["annotations"]:
        objects[each["image_id"]][names[each["category_id"]]].append(each)
    args.out.mkdir(parents=True, exist_ok=True)
    lines = []
    for image in sorted(data["images"], key=lambda image: image["id"]):
        photo, classes = args.out / image["file_name"], objects[image["id"]].items()
        rows = [row for name, them in classes for row in requests(name, them, image["width"], rng)]
        if any(row["kind"] != "how many" for row in rows):
            absent = rng.choice(sorted(set(names.values()) - objects[image["id"]].keys()))
            question = f"how many {plural_of(absent)} are there?"
            rows += [{"text": question, "kind": "how many", "boxes": []}] * (rng.random() < 0.3)
            photo.unlink(missing_ok=True)
            photo.symlink_to((args.coco / "train2017" / photo.name).resolve())
            lines += [json.dumps({"image": photo.name, **row}) + "\n" for row in rows]
    (args.out / "requests.jsonl").write_text("".join(lines))
    print(f"Wrote {len(lines)} requests to {args.out}")


if __name__ == "__main__":
    main()
