"""A 1080p camera that drops out, and clients that query, cancel, time out, send garbage and die.

.venv/bin/python benchmarks/soak.py --minutes 20
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import numpy as np
import psutil
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tqdm import tqdm

from rig import Peer, isolate, query, start_node
from sesame_ros.answer import Outcome
from sesame_ros.errors import ErrorCode
from sesame_ros.msg import Answer
from sesame_ros.node.outputs import image_message
from sesame_ros.srv import Ask
from sesame_ros.vision.samples import PHOTOS

NAMESPACE = "/soak"
TIMEOUT = 15.0
THINGS = ("cup", "spoon", "cat", "person", "helmet", "flag", "banana", "roll of tape")
GARBAGE = (
    "",
    " \n",
    "x" * 5000,
    "[SEG] <image> </s>",
    "\x1b[2J %s {0}",
    "\u6771\u4eac \U0001f916",
    "the",
)


def run_camera(on: Any) -> None:
    peer = Peer(NAMESPACE)
    publisher = peer.node.create_publisher(Image, "image", 1)
    frames = [
        image_message(cv2.resize(photo.read(), (1920, 1080)), Header(frame_id="camera"))
        for photo in PHOTOS
    ]
    for number in count():
        time.sleep(-time.monotonic() % (1 / 30))
        on.wait()
        frame = frames[number // 300 % len(frames)]
        frame.header.stamp, frame.data[0] = peer.node.get_clock().now().to_msg(), number % 256
        publisher.publish(frame)


def run_client(accepted: Path, seed: int, stop: Any) -> None:
    rng, peer = random.Random(seed), Peer(NAMESPACE)
    peer.wait_for_node()
    acts = {"ask": 3, "find": 3, "cancel": 4, "hurry": 3, "garbage": 3, "corrupt": 2, "die": 0.5}
    for number in count():
        if stop.value:
            return
        [act], id_ = rng.choices(list(acts), list(acts.values())), f"{seed}-{number}"
        text = f"the {rng.choice(['', 'red ', 'white ', 'left '])}{rng.choice(THINGS)}"
        fields: dict[str, Any] = {
            "id": id_,
            "timeout": rng.uniform(0.01, 0.5) if act == "hurry" else TIMEOUT,
        }
        text = rng.choice(GARBAGE) if act == "garbage" else text
        if act == "corrupt":
            fields["image"] = Image(
                width=640, height=480, step=rng.randrange(2000), encoding="rgb8", data=[1, 2, 3]
            )
        if act == "ask":
            waited = peer.service.call_async(Ask.Request(query=query(text, **fields)))
        else:
            waited = (goal := peer.send(text, **fields)).get_result_async()
        with accepted.open("a") as file:
            print(id_, file=file)
        if act == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if act == "cancel":
            peer.pause(rng.uniform(0, 2))
            goal.cancel_goal_async()
        try:
            peer.result(waited, TIMEOUT + 15)
        except TimeoutError:
            with accepted.with_suffix(".lost").open("a") as file:
                print(id_, file=file)
        peer.pause(rng.uniform(0, 4))


def soak(seconds: float, clients: int = 8, **parameters: Any) -> dict[str, Any]:
    spawn, seeds = multiprocessing.get_context("spawn"), count()
    camera_on, stop = (
        spawn.Event(),
        spawn.Value("b", 0, lock=False),
    )  # a killed client would keep a lock
    answers: list[tuple[str, str]] = []
    with tempfile.TemporaryDirectory() as folder, start_node(NAMESPACE, **parameters) as node:
        accepted, peer, children = Path(folder) / "accepted", Peer(NAMESPACE), []

        def start(target: Any, *arguments: Any) -> Any:
            children.append(spawn.Process(target=target, args=arguments, daemon=True))
            children[-1].start()
            return children[-1]

        def heard(answer: Answer) -> None:
            answers.append(
                (
                    answer.id,
                    ErrorCode(answer.error_code).name
                    if answer.error_code
                    else Outcome(answer.outcome).name,
                )
            )

        try:
            peer.node.create_subscription(Answer, "sesame/answer", heard, 1000)
            peer.wait_for_node(node)
            process, memory = psutil.Process(node.pid), []
            camera_on.set()
            start(run_camera, camera_on)
            living = [start(run_client, accepted, next(seeds), stop) for _ in range(clients)]
            cycle = min(120, seconds)
            for second in tqdm(range(int(seconds)), "Soaking", unit="s", mininterval=10):
                peer.pause(1)
                memory.append(process.memory_info().rss)
                (camera_on.clear if 0 <= second % cycle - cycle / 2 < 6 else camera_on.set)()
                living = [
                    c if c.is_alive() else start(run_client, accepted, next(seeds), stop)
                    for c in living
                ]
            stop.value = 1
            camera_on.set()
            peer.until(lambda: not any(client.is_alive() for client in living))
            ids = accepted.read_text().split()
            with suppress(TimeoutError):
                peer.until(lambda: set(ids) <= dict(answers).keys(), TIMEOUT + 5)
            last = peer.ask("the cup")
            process.cpu_percent()
            peer.pause(min(20, seconds / 5))
            idle_cpu = process.cpu_percent()
        finally:
            for child in children:
                child.kill()
            node.terminate()
            peer.close()
        times, lost = Counter(id_ for id_, _ in answers), accepted.with_suffix(".lost")
        tenths = np.array_split(memory, 10)
        return {
            "accepted": len(ids),
            "never_answered": sum(times[id_] == 0 for id_ in ids),
            "answered_twice": sum(number > 1 for number in times.values()),
            "callers_left_waiting": len(lost.read_text().split()) if lost.exists() else 0,
            "outcomes": dict(Counter(outcome for _, outcome in answers)),
            "clients_started": next(seeds),
            "works_afterwards": last.outcome != Answer.ERROR,
            "peak_memory_mb": max(memory) // 10**6,
            # The first tenth is left out: buffers grow to the frame's size in it.
            "memory_growth_percent": round(
                100 * float(median(tenths[-1]) / median(tenths[1]) - 1), 2
            ),
            "idle_cpu_percent": idle_cpu,
            "exit_code": node.wait(),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--model", default="small")
    args = parser.parse_args()
    isolate()
    print(json.dumps(soak(60 * args.minutes, model=args.model), indent=2))
