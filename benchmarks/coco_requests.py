"""From a COCO folder to a requests.jsonl, for the scripts that each word one kind of request."""

from __future__ import annotations

import json
import random
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass
class Photo:
    width: int
    objects: list[Row]  # COCO's annotations, each with its class as `name`
    absent: list[str]


def write_requests(purpose: str, requests: Callable[[Photo, random.Random], list[Row]]) -> None:
    """Takes its folders from the command line. A photo with no requests is left out."""
    parser = ArgumentParser(description=purpose)
    parser.add_argument("coco", type=Path, help="with annotations/ and train2017/")
    parser.add_argument("out", type=Path)
    args, rng = parser.parse_args(), random.Random(0)
    data = json.loads((args.coco / "annotations/instances_train2017.json").read_bytes())
    names = {category["id"]: category["name"] for category in data["categories"]}
    objects: dict[int, list[Row]] = defaultdict(list)
    for each in data["annotations"]:
        objects[each["image_id"]].append(each | {"name": names[each["category_id"]]})
    args.out.mkdir(parents=True, exist_ok=True)
    lines = []
    for image in sorted(data["images"], key=lambda image: image["id"]):
        shown, link = objects[image["id"]], args.out / image["file_name"]
        absent = sorted({*names.values()} - {each["name"] for each in shown})
        if rows := requests(Photo(image["width"], shown, absent), rng):
            link.unlink(missing_ok=True)
            link.symlink_to((args.coco / "train2017" / link.name).resolve())
            lines += [json.dumps({"image": link.name, **row}) + "\n" for row in rows]
    (args.out / "requests.jsonl").write_text("".join(lines))
    print(f"Wrote {len(lines)} requests to {args.out}")
