"""What adding a view costs a memory that is at its limit, by how large that limit is.

python benchmarks/memory_limit.py
"""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from sesame_ros import Depth, Intrinsics
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.room import Room

LIMITS, TIMED = (100, 1000), 300


def main() -> None:
    wall = Depth(np.full((480, 640), 2, np.float32), Intrinsics.of(500, 500, 320, 240, 640, 480))
    level = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 1], [0, 0, 0, 1.0]])
    view = Keyframe.of(np.zeros((480, 640, 3), np.uint8), wall, level, 0, "optical")
    seconds: dict[int, list[float]] = {limit: [] for limit in LIMITS}
    rooms = [Room("map", limit) for limit in LIMITS]
    for count in range(-max(LIMITS), TIMED):
        pose = level.copy()
        pose[0, 3] = 0.4 * count  # no view repeats another
        for room in (each for each in rooms if count >= -each.max_keyframes):
            start = time.thread_time()
            room.add(replace(view, pose=pose))
            seconds[room.max_keyframes].append(time.thread_time() - start)
    small, large = (float(np.median(seconds[limit][-TIMED:])) for limit in LIMITS)
    print(f"{small * 1e3:.2f} ms at {LIMITS[0]} views, and {large * 1e3:.2f} ms at {LIMITS[1]}")
    print(f"a ratio of {large / small:.2f}")


if __name__ == "__main__":
    main()
