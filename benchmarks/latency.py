"""How fast goals are accepted and cancels acknowledged, idle and while the model is running.

.venv/bin/python benchmarks/latency.py [MODEL]
"""

import json
import sys
import time
from typing import Any

import numpy as np
from std_msgs.msg import Header
from tqdm import trange

from rig import Peer, isolate, start_node
from sesame_ros.node.common.outputs import image_message
from sesame_ros.vision.samples import COFFEE

ROUNDS = 150


def measure(peer: Peer, under_load: bool) -> dict[str, dict[str, float]]:
    photo = COFFEE.read()
    load: list[Any] = []
    seconds: dict[str, list[float]] = {"accept": [], "cancel": []}
    for round_ in trange(ROUNDS, desc="busy" if under_load else "idle", leave=False):
        load = [result for result in load if not result.done()]
        while under_load and len(load) < 2:  # new pixels each time, so that every encoder runs
            frame = image_message(np.roll(photo, 2 * round_ + len(load), 1), Header())
            load.append(peer.send("the cup", image=frame).get_result_async())
        start = time.perf_counter()
        goal = peer.send("the spoon")  # with no camera, it waits
        accepted = time.perf_counter()
        if not peer.result(goal.cancel_goal_async()).goals_canceling:
            raise RuntimeError("a cancel was refused")
        seconds["accept"].append(accepted - start)
        seconds["cancel"].append(time.perf_counter() - accepted)
        peer.pause(0.1)
    return {
        name: {
            f"p{rank}_ms": round(1000 * float(np.percentile(times, rank)), 1) for rank in (50, 95)
        }
        for name, times in seconds.items()
    }


def main() -> None:
    isolate()
    with start_node("/latency", model=sys.argv[1] if len(sys.argv) > 1 else "small") as node:
        peer = Peer("/latency")
        try:
            peer.wait_for_node(node)
            print(json.dumps({"idle": measure(peer, False), "busy": measure(peer, True)}, indent=2))
        finally:
            node.terminate()
            peer.close()


if __name__ == "__main__":
    main()
