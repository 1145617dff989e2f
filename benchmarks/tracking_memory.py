"""The tracker's memory over a long run, in which a ball moves, hides, leaves and returns.

.venv/bin/python benchmarks/tracking_memory.py --minutes 20 --speed 5

The minutes are the camera's. With `--speed`, its frames come that many times sooner, so SAM 2 sees
fewer of them.
"""

from __future__ import annotations

import argparse
import json
import time
from collections import Counter

import numpy as np
import psutil
from tqdm import trange

from scenes import backdrop, ball, board, render
from sesame_ros.answer import Instance
from sesame_ros.tracking.tracker import load_tracker
from sesame_ros.vision.masks import mask_iou

RATE, LOOP = 10, 300  # frames a second, and in the scene before it repeats


def run(minutes: float, speed: float) -> dict[str, object]:
    world, thing, cover = backdrop(800, 480), ball(80), board(140, 260)
    turns = np.linspace(0, 2 * np.pi, LOOP, endpoint=False)
    places = zip(260 + 350 * np.sin(turns), 60 * (1 - np.cos(turns)), strict=True)
    frames = [
        render(world, [(thing, (x, 240)), (cover, (480, 240))], (640, 480), pan, seed)
        for seed, (x, pan) in enumerate(places)
    ]
    states: Counter[str] = Counter()
    process, megabytes = psutil.Process(), []
    with load_tracker(device="cpu") as tracker:
        tracker.add(Instance("the ball", 1.0, frames[0][1][0], id=1), frames[0][0], 0.0)
        began = time.monotonic()
        for number in trange(1, int(60 * minutes * RATE), mininterval=10):
            time.sleep(max(began + number / RATE / speed - time.monotonic(), 0))
            image, (truth, _) = frames[number % LOOP]
            for update in tracker.step(image.copy(), number / RATE):
                is_wrong = (
                    update.instance.mask.any() and mask_iou(update.instance.mask, truth) < 0.1
                )
                states["wrongly TRACKING" if is_wrong else update.state.name] += 1
            megabytes.append(process.memory_info().rss / 1e6)
    return {
        "seconds": round(time.monotonic() - began),
        "states": states,
        "median_mb_by_tenth": [round(np.median(part)) for part in np.array_split(megabytes, 10)],
        "peak_mb": round(max(megabytes)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--speed", type=float, default=1)
    args = parser.parse_args()
    print(json.dumps(run(args.minutes, args.speed)))
