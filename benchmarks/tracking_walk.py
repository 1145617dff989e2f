"""Does an object that leaves the view get LOST, and is it found again? On a posed RGB-D walk.

.venv/bin/python benchmarks/tracking_walk.py ../shared/data/kitchen "the mug with flowers on it"

The walk has NNNN.jpg, NNNN-depth.png, camera.json and queries.jsonl. The tracker sees only the
colour images, from the first in which the object is well in view. The rest tells where it truly
is. Other flags go to `sesame track`.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from sesame_ros.cli import main
from sesame_ros.tracking.recording import MASKS, read_log, read_mask

ON_IT = 0.25  # metres from the object's position: the poses drift by 0.1
RADIUS = 0.1  # metres: nearer than this to the view's edge, it is neither in nor out


class Walk:
    def __init__(self, folder: Path, position: list[float]) -> None:
        camera = json.loads((folder / "camera.json").read_bytes())
        self.folder, self._k = folder, np.array(camera["k"], float).reshape(3, 3)
        self.targets = {
            name: (np.linalg.inv(pose) @ [*position, 1])[:3]
            for name, pose in camera["camera_to_map"].items()
        }

    def _depth(self, name: str) -> np.ndarray:
        depth = cv2.imread(str(self.folder / f"{name}-depth.png"), cv2.IMREAD_UNCHANGED) / 1000
        return np.where(depth < 20, depth, 0)

    def view(self, name: str) -> str:
        target, size = self.targets[name], np.array(self._depth(name).shape[::-1])
        if target[2] < 0.1:
            return "out"
        pixel, reach = (self._k @ target)[:2] / target[2], self._k[0, 0] * RADIUS / target[2]
        room = min(*pixel, *(size - pixel))
        return "in" if room > reach else "out" if room < -reach else "edge"

    def is_on_it(self, name: str, mask: np.ndarray) -> bool:
        """By the mask's depth or, if it has none, by its direction."""
        target, depths = self.targets[name], self._depth(name)[mask]
        distance = np.median(depths[depths > 0]) if depths.any() else target[2]
        ray = np.linalg.inv(self._k) @ [*np.argwhere(mask).mean(0)[::-1], 1]
        return bool(np.linalg.norm(ray * distance - target) < ON_IT)


def report(walk: Walk, names: list[str], out: Path, rate: float) -> None:
    """A line for each stretch in or out of view, with a letter a frame. X is TRACKING, wrongly."""
    lines, letters = {line["frame"]: line for line in read_log(out)}, {}
    for name in names:
        mask = read_mask(out / MASKS / f"{name}.png")
        is_wrong = mask.any() and not walk.is_on_it(name, mask)
        letters[name] = "X" if is_wrong else lines[name]["state"][0] if lines[name]["id"] else "-"
    for view, group in groupby(names, walk.view):
        states = "".join(letters[name] for name in group)
        awaited = {"in": "T", "out": "L"}.get(view, "")
        after = f"{states.index(awaited) / rate:.1f} s" if awaited in states else "never"
        print(f"{view:4} {f'{awaited} after {after}' if awaited else '':14} {states}")
    ids = {line["id"] for line in lines.values()} - {0}
    print(f"ids {sorted(ids)}; wrongly TRACKING in {[*letters.values()].count('X')} frames")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("walk", type=Path)
    parser.add_argument("text", help="one of queries.jsonl, with one position")
    parser.add_argument("--ask", help="other words for it, as it appears in the first frame")
    parser.add_argument("--rate", type=float, default=7.5, help="of its frames")
    parser.add_argument("--keep", type=Path, help="a folder for the outputs")
    args, flags = parser.parse_known_args()
    queries = map(json.loads, (args.walk / "queries.jsonl").read_bytes().splitlines())
    [position] = next(query["positions"] for query in queries if query["text"] == args.text)
    walk = Walk(args.walk, position)
    names = sorted(walk.targets)
    names = names[next(index for index, name in enumerate(names) if walk.view(name) == "in") :]
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            Path(scratch, f"{name}.jpg").symlink_to(args.walk.absolute() / f"{name}.jpg")
        out = args.keep or Path(scratch, "out")
        text = args.ask or args.text
        if main(["track", scratch, text, "--out", str(out), "--fps", str(args.rate), *flags]):
            raise SystemExit(1)
        report(walk, names, out, args.rate)
