"""From a COCO folder to a requests.jsonl, for the scripts that each word one kind of request."""

from __future__ import annotations

import json
import random
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


LEAST_SIDE, MOST_COUNTED = 32, 5  # pixels; things


@dataclass
class Photo:
    path: Path
    width: int
    objects: list[Row]  # COCO's annotations, each with its class as `name`
    absent: list[str]

    def countable(self) -> dict[str, list[list[float]]]:
        """The boxes, from the left, of each class with few members, none tiny or a crowd."""
        boxes = defaultdict(list)
        for each in sorted(self.objects, key=lambda it: it["bbox"][0] + it["bbox"][2] / 2):
            boxes[each["name"]].append(each["bbox"])
        hard = {
            it["name"] for it in self.objects if it["iscrowd"] or max(it["bbox"][2:]) < LEAST_SIDE
        }
        return {k: them for k, them in boxes.items() if k not in hard and len(them) <= MOST_COUNTED}


def read_photos(coco: Path) -> Iterator[Photo]:
    data = json.loads((coco / "annotations/instances_train2017.json").read_bytes())
    names = {category["id"]: category["name"] for category in data["categories"]}
    objects: dict[int, list[Row]] = defaultdict(list)
    for each in data["annotations"]:
        objects[each["image_id"]].append(each | {"name": names[each["category_id"]]})
    for image in sorted(data["images"], key=lambda image: image["id"]):
        shown = objects[image["id"]]
        absent = sorted({*names.values()} - {each["name"] for each in shown})
        yield Photo(coco / "train2017" / image["file_name"], image["width"], shown, absent)


def write_requests(purpose: str, requests: Callable[[Photo, random.Random], list[Row]]) -> None:
    """Takes its folders from the command line. A photo with no requests is left out."""
    parser = ArgumentParser(description=purpose)
    parser.add_argument("coco", type=Path, help="with annotations/ and train2017/")
    parser.add_argument("out", type=Path)
    args, rng = parser.parse_args(), random.Random(0)
    args.out.mkdir(parents=True, exist_ok=True)
    lines = []
    for photo in read_photos(args.coco):
        if rows := requests(photo, rng):
            (link := args.out / photo.path.name).unlink(missing_ok=True)
            link.symlink_to(photo.path.resolve())
            lines += [json.dumps({"image": link.name, **row}) + "\n" for row in rows]
    (args.out / "requests.jsonl").write_text("".join(lines))
    print(f"Wrote {len(lines)} requests to {args.out}")
