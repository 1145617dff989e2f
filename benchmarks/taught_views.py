"""What loading `small` costs with a folder of taught objects, by how many views that holds.

python benchmarks/taught_views.py
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from sesame_ros.data.objects import MAX_OBJECTS, MAX_VIEWS, TaughtObject, add_objects
from sesame_ros.vision.samples import COFFEE

OBJECTS, SIDE = (MAX_OBJECTS // 10, MAX_OBJECTS), 256  # pixels
LOAD = """
import sys, time
from sesame_ros import load

start = time.process_time()
load("small", objects=sys.argv[1], threads=1).taught_names()
print(time.process_time() - start)
"""


def main() -> None:
    photo, rng, seconds = COFFEE.read(), np.random.default_rng(0), list[float]()
    with tempfile.TemporaryDirectory() as folder:
        for had, count in zip((0, *OBJECTS), OBJECTS, strict=False):
            corners = rng.integers(np.subtract(photo.shape[:2], SIDE), size=(count, MAX_VIEWS, 2))
            views = [[photo[y : y + SIDE, x : x + SIDE] for y, x in each] for each in corners]
            new = [TaughtObject(f"part {number}", views[number]) for number in range(had, count)]
            add_objects(Path(folder), new)
            for _ in range(1 if had else 2):  # the very first load may fill caches
                taken = float(subprocess.check_output([sys.executable, "-c", LOAD, folder]))
            ratio = f", a ratio of {taken / seconds[-1]:.2f}" if seconds else ""
            print(f"{count * MAX_VIEWS} views: {taken:.1f} s of processor time{ratio}", flush=True)
            seconds.append(taken)


if __name__ == "__main__":
    main()
