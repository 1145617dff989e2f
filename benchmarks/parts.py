"""Writes a requests.jsonl of handles, from a checkout of MiguelARD/DoorDetect-Dataset.

python benchmarks/parts.py DOORS OUT && sesame eval OUT --out scores

The boxes are by its authors. `small` is fitted on the other end of the same order of photos.
"""

from __future__ import annotations

import json
import zlib
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from sesame_ros.vision.images import read_header

HANDLE, OWNERS = 1, {0: "door", 2: "cabinet", 3: "fridge"}
LEAST_SIDE = 0.03  # of the photo's longer side


def request(photo: Path, labels: Path) -> dict[str, object] | None:
    """None unless the photo has one kind of door, and a plain handle on it."""
    rows = np.array(labels.read_text().split(), float).reshape(-1, 5)
    size, kinds = np.array(read_header(photo)[:2]), rows[:, 0].astype(int)
    boxes = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 3:]]).clip(0) * np.tile(size, 2)
    owners, handles = {OWNERS[it] for it in kinds if it in OWNERS}, boxes[kinds == HANDLE]
    if len(owners) != 1 or handles[:, 2:].max(initial=0) < LEAST_SIDE * size.max():
        return None
    [owner] = owners
    text = f"the handle of the {owner}"
    return {"image": photo.name, "text": text, "kind": owner, "boxes": handles.round().tolist()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("doors", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--photos", type=int, default=60)
    args = parser.parse_args()
    photos = [*args.doors.glob(f"images/{'?' * 16}.jpg")]  # those of Open Images
    photos.sort(key=lambda path: zlib.crc32(path.name.encode()), reverse=True)
    labelled = ((it, args.doors / "labels" / f"{it.stem}.txt") for it in photos)
    rows = [row for it in labelled if it[1].exists() and (row := request(*it))][: args.photos]
    args.out.mkdir(parents=True, exist_ok=True)
    for name in (str(row["image"]) for row in rows):
        (args.out / name).unlink(missing_ok=True)
        (args.out / name).symlink_to((args.doors / "images" / name).resolve())
    (args.out / "requests.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    print(f"Wrote {len(rows)} requests to {args.out}")


if __name__ == "__main__":
    main()
