"""The share of a core that the node takes beside a 1080p camera at 30 Hz, with no queries.

.venv/bin/python benchmarks/idle.py [--rest-after 0]
"""

from __future__ import annotations

import argparse
import json
import multiprocessing

import psutil
from sensor_msgs.msg import Image

from rig import Peer, isolate, start_node
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.node.finder.settings import FinderSettings
from soak_clients import NAMESPACE, Scenery, run_camera

SECONDS = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rest-after", type=float, default=FinderSettings.rest_after, help="the node's parameter"
    )
    rest_after = parser.parse_args().rest_after
    isolate()
    spawn, peer = multiprocessing.get_context("spawn"), Peer(NAMESPACE)
    (on := spawn.Event()).set()
    with start_node(NAMESPACE, model="small", rest_after=rest_after) as node:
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
            peer.pause(rest_after + 3)
            (process := psutil.Process(node.pid)).cpu_percent()
            frames.clear()
            peer.pause(SECONDS)
            result = {"cpu_percent": process.cpu_percent(), "camera_hz": len(frames) / SECONDS}
            asked = peer.node.get_clock().now().nanoseconds
            answer = peer.ask("the thing")
            result["frame_after_seconds"] = (nanoseconds(answer.header.stamp) - asked) / 1e9
            result["then_answers"] = not answer.error_code
            result["with_depth"] = not any("no 3D" in each for each in answer.warnings)
            result["in_seconds"] = round(answer.latency.sec + answer.latency.nanosec / 1e9, 2)
            print(json.dumps(result | {"memory_mb": process.memory_info().rss // 10**6}))
        finally:
            node.terminate()
            peer.close()


if __name__ == "__main__":
    main()
