"""The share of a core that the node takes beside a 1080p camera at 30 Hz, with no queries.

.venv/bin/python benchmarks/idle.py
"""

from __future__ import annotations

import json
import multiprocessing

import psutil
from sensor_msgs.msg import Image

from rig import Peer, isolate, start_node
from soak_clients import NAMESPACE, Scenery, run_camera

SECONDS = 15


def main() -> None:
    isolate()
    spawn, peer = multiprocessing.get_context("spawn"), Peer(NAMESPACE)
    (on := spawn.Event()).set()
    with start_node(NAMESPACE, model="small") as node:
        try:
            peer.wait_for_node(node)
            spawn.Process(
                target=run_camera, args=(Scenery((1920, 1080), 30), on), daemon=True
            ).start()
            peer.until(lambda: peer.node.count_publishers("image"))
            frames: list[None] = []
            peer.node.create_subscription(
                Image, "image", lambda _: frames.append(None), 1, raw=True
            )
            peer.pause(3)
            (process := psutil.Process(node.pid)).cpu_percent()
            frames.clear()
            peer.pause(SECONDS)
            result = {"cpu_percent": process.cpu_percent(), "camera_hz": len(frames) / SECONDS}
            result["then_answers"] = not peer.ask("the cup").error_code
            print(json.dumps(result | {"memory_mb": process.memory_info().rss // 10**6}))
        finally:
            node.terminate()
            peer.close()


if __name__ == "__main__":
    main()
