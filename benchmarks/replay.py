"""Play a walk's bag to the node and the memory node at its own pace, then score both over ROS.

python benchmarks/replay.py BAG queries.jsonl

The node answers from the last frame alone. It is also timed on new pictures, with the memory
still indexing and then idle.
"""

from __future__ import annotations

import argparse
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from visualization_msgs.msg import MarkerArray

from rig import Peer, isolate, start_node
from sesame_ros import Outcome
from sesame_ros.node.client import SesameClient
from sesame_ros.vision.samples import COFFEE
from tf2_msgs.msg import TFMessage
from walks import Reply, read_queries, score

LATCHED = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# The nodes' name for each kind of message. The bag's colour is compressed, and its depth raw.
TOPICS = {
    "CompressedImage": (CompressedImage, "image/compressed"),
    "Image": (Image, "depth"),
    "CameraInfo": (CameraInfo, "camera_info"),
}
ROUNDS = 5


def play(peer: Peer, bag: Path) -> None:
    with Reader(bag) as reader:
        publishers = {}
        for each in reader.connections:
            kind, topic = TOPICS.get(each.msgtype.split("/")[-1], (TFMessage, each.topic))
            qos = LATCHED if topic == "/tf_static" else 10
            publishers[each.id] = peer.node.create_publisher(kind, topic, qos)
        peer.until(lambda: all(it.get_subscription_count() >= 2 for it in publishers.values()))
        peer.pause(2)  # for the nodes to settle on these publishers' QoS
        start = time.monotonic()
        for connection, stamp, data in reader.messages():
            peer.pause(start + (stamp - reader.start_time) / 1e9 - time.monotonic())
            publishers[connection.id].publish(bytes(data))


def live_seconds(client: SesameClient, first_shift: int) -> float:
    photo, seconds = COFFEE.read(), []
    for shift in range(first_shift, first_shift + ROUNDS):  # new pixels, so every encoder runs
        start = time.monotonic()
        if error := client.find("the cup", image=np.roll(photo, shift, 1)).error_msg:
            raise RuntimeError(error)
        seconds.append(time.monotonic() - start)
    return float(np.median(seconds))


def reply_of(client: SesameClient, answer: Any) -> Reply:
    spots = [each.pose.pose.position for each in client.sightings.instances if each.located]
    return Reply(
        Outcome(answer.outcome).name,
        answer.presence,
        answer.latency.sec + answer.latency.nanosec / 1e9,
        answer.reply or answer.error_msg,
        [np.array([each.x, each.y, each.z]) for each in spots],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--model", default="small")
    args = parser.parse_args()
    queries, shown = read_queries(args.queries), list[Any]()
    isolate()
    with ExitStack() as stack:
        settings: dict[str, Any] = {
            "model": args.model,
            "target_frame": "map",
            "max_frame_age": 0.0,
        }
        node = start_node("/walk", command=["node", "--memory"], **settings)
        stack.callback(stack.enter_context(node).terminate)
        stack.callback((peer := Peer("/walk")).close)
        client = stack.enter_context(SesameClient("/walk/sesame"))
        peer.node.create_subscription(MarkerArray, "sesame_memory/markers", shown.append, LATCHED)
        peer.wait_for_node(node)
        peer.until(lambda: shown, 300)

        def views(kind: str) -> int:
            return sum(len(each.points) // 2 for each in shown[-1].markers if each.ns == kind)

        def newest(text: str) -> Reply:
            client.conversation = text  # so that it follows on from nothing
            return reply_of(client, client.converse(text))

        def time_the_node(when: str, first_shift: int) -> None:
            seconds = live_seconds(client, first_shift)
            peer.pause(1.5)
            print(f"{when}: {seconds:.2f} s a live query; {views('unindexed')} views are waiting")

        play(peer, args.bag)
        time_the_node("after the walk", 1)
        peer.until(lambda: not views("unindexed"), 600)
        time_the_node("once all are indexed", 1 + ROUNDS)
        score(
            f"{views('views')} keyframes", queries, lambda it: reply_of(client, client.search(it))
        )
        score("the newest frame", queries, newest)


if __name__ == "__main__":
    main()
