"""The peak memory of the node and the memory together, and what a search costs a live query.

.venv/bin/python benchmarks/footprint.py [--apart]
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rclpy.action import ActionClient

from rig import Peer, isolate, query, start_node
from sesame_ros.action import Search
from sesame_ros.msg import Answer
from sesame_ros.node.common.outputs import image_message
from sesame_ros.vision.samples import COFFEE
from soak_clients import NAMESPACE, SHOWN_SECONDS, TEXTS, Scenery, run_camera, search

SCENERY, TIMEOUT = Scenery((1280, 720), 10), 300.0


def peak_mb(pid: int) -> int:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 // 10**6


def checked(answer: Answer) -> None:
    if answer.error_code:
        raise RuntimeError(answer.error_msg)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--apart", action="store_true", help="each in a process of its own")
    commands = [["node"], ["memory"]] if parser.parse_args().apart else [["node", "--memory"]]
    isolate()
    with ExitStack() as stack:
        nodes = [start_node(NAMESPACE, command=each, model="small") for each in commands]
        for node in nodes:
            stack.callback(stack.enter_context(node).terminate)
        stack.callback((peer := Peer(NAMESPACE)).close)
        memory = ActionClient(peer.node, Search, "sesame_memory/search")
        stack.callback(memory.destroy)
        peer.wait_for_node(nodes[0])
        peer.until(memory.server_is_ready, TIMEOUT)
        spawn = multiprocessing.get_context("spawn")
        (on := spawn.Event()).set()
        (camera := spawn.Process(target=run_camera, args=(SCENERY, on), daemon=True)).start()
        stack.callback(camera.kill)
        peer.pause(SCENERY.photos * SHOWN_SECONDS)  # so that the memory has seen each photo
        for text in TEXTS:
            checked(peer.ask(text, timeout=TIMEOUT))
            checked(search(peer, memory, text))

        def seconds_for_a_new_frame(shift: int) -> float:
            image = image_message(np.roll(COFFEE.read(), shift, 1), SCENERY.image(0).header)
            start = time.monotonic()
            checked(peer.ask("the cup", image=image, timeout=TIMEOUT))
            return time.monotonic() - start

        alone, beside = [], []
        for shift in (2, 6, 10):
            alone.append(seconds_for_a_new_frame(shift))
            goal = Search.Goal(query=query("what have you seen?", TIMEOUT))
            searching = peer.result(memory.send_goal_async(goal))
            peer.pause(0.3)
            beside.append(seconds_for_a_new_frame(shift + 2))
            peer.result(searching.cancel_goal_async())
            peer.pause(3)  # for it to reach its next check
        result = {
            "peak_memory_mb": sum(peak_mb(node.pid) for node in nodes),
            "query_seconds": round(float(np.median(alone)), 2),
            "during_a_search": round(float(np.median(beside)), 2),
        }
        print(json.dumps(result))


if __name__ == "__main__":
    main()
