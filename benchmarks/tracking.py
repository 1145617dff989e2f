"""Score `sesame track` on sequences with true masks: DATA/NAME/frames/ and DATA/NAME/masks/.

.venv/bin/python benchmarks/tracking.py ../shared/data/davis --realtime 10

Other flags go to `sesame track`. The first frame, whose mask is given, is not scored.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path

import cv2
import numpy as np

from sesame_ros.cli import main
from sesame_ros.tracking.recording import MASKS, read_log, read_mask
from sesame_ros.vision.masks import mask_iou

WRONG = 0.1  # IoU under which TRACKING is a false claim


def resized(sequence: Path, size: list[int], folder: Path) -> Path:
    for part, method in (("frames", cv2.INTER_AREA), ("masks", cv2.INTER_NEAREST_EXACT)):
        (folder / part).mkdir(parents=True)
        for path in (sequence / part).iterdir():
            pixels = read_mask(path) * np.uint8(255) if part == "masks" else cv2.imread(str(path))
            pixels = cv2.resize(pixels, size, interpolation=method)
            cv2.imwrite(str(folder / part / path.name), pixels)
    return folder


def score(sequence: Path, out: Path, text: str, flags: list[str]) -> np.ndarray:
    """A row a frame: its IoU, whether it was called TRACKING, and its delay."""
    truths = sorted((sequence / "masks").iterdir())
    start = [text] if text else ["--first-mask", str(truths[0])]
    if main(["track", str(sequence / "frames"), *start, "--out", str(out), *flags]):
        raise SystemExit(1)
    lines, rows = {line["frame"]: line for line in read_log(out)}, []
    for path in truths[1:]:
        truth, mask = read_mask(path), read_mask(out / MASKS / f"{path.stem}.png")
        iou = mask_iou(truth, mask) if truth.any() or mask.any() else 1.0
        rows.append((iou, lines[path.stem]["state"] == "TRACKING", lines[path.stem]["delay"]))
    return np.array(rows)


def summary(sequences: list[np.ndarray]) -> dict[str, float]:
    iou, is_tracking, delay = np.concatenate(sequences).T
    wrong = ((iou < WRONG) * is_tracking).sum() / max(is_tracking.sum(), 1)
    return {
        "J": round(float(np.mean([rows[:, 0].mean() for rows in sequences])), 3),
        "J_by_frame": round(float(iou.mean()), 3),
        "frames": len(iou),
        "tracking_percent": round(100 * float(is_tracking.mean()), 1),
        "wrongly_tracking_percent": round(100 * float(wrong), 1),
        "delay_p50_ms": round(1000 * float(np.median(delay)), 1),
        "delay_p95_ms": round(1000 * float(np.percentile(delay, 95)), 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("--resize", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--texts", type=Path, help="JSON: what to ask for, by sequence")
    parser.add_argument("--keep", type=Path, help="a folder for the outputs")
    args, flags = parser.parse_known_args()
    texts, scores = json.loads(args.texts.read_bytes()) if args.texts else {}, []
    with tempfile.TemporaryDirectory() as scratch:
        for frames in sorted(args.data.glob("*/frames")):
            sequence, name = frames.parent, frames.parent.name
            if args.resize:
                sequence = resized(sequence, args.resize, Path(scratch, "resized", name))
            out = (args.keep or Path(scratch, "out")) / name
            scores.append(score(sequence, out, texts[name] if texts else "", flags))
            print(name, json.dumps(summary(scores[-1:])), flush=True)
    print("all", json.dumps(summary(scores)))
