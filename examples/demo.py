"""`make demo`: start the node, publish a photo, and ask two questions over ROS."""

import os
import random
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from sesame_ros.answer import Outcome
from sesame_ros.messages.answers import to_answer
from sesame_ros.node.client import SesameClient
from sesame_ros.node.common.outputs import image_message
from sesame_ros.vision.images import write_image
from sesame_ros.vision.overlay import draw_overlay
from sesame_ros.vision.samples import COFFEE

QUESTIONS = ("Bring me the spoon", "Bring me the green cup")
OVERLAY = Path("demo/overlay.png")


def ask_all(client: SesameClient) -> bool:
    photo, pictures, done = COFFEE.read(), [], threading.Event()
    camera = client.node.create_publisher(Image, "/image", 1)

    def publish_frames() -> None:
        while not done.wait(0.2):
            header = Header(stamp=client.node.get_clock().now().to_msg(), frame_id="camera")
            camera.publish(image_message(photo, header))

    (publisher := threading.Thread(target=publish_frames, daemon=True)).start()
    answers = [to_answer(client.find(question, timeout=120)) for question in QUESTIONS]
    done.set()
    publisher.join()
    for answer in answers:
        print(
            f"\n> {answer.query}\n{answer.outcome.name} (presence {answer.presence:.2f}): "
            f"{answer.reply}{answer.error_msg}"
        )
        pictures.append(draw_overlay(photo, answer))
    write_image(OVERLAY, np.hstack(pictures))
    print(f"\nSaved {OVERLAY}")
    return all(answer.outcome is not Outcome.ERROR for answer in answers)


@contextmanager
def running_node(overlays: bool = False) -> Iterator[SesameClient]:
    """A node with the small model, and a client of it."""
    # Stay off the network, and out of the way of any robot on this machine.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(random.randint(60, 100))
    command = [sys.executable, "-m", "sesame_ros", "node", "--ros-args", "-p", "model:=small"]
    with subprocess.Popen(command) as node, SesameClient(overlays=overlays) as client:
        try:
            while not client.wait_until_ready(1.0):
                if node.poll() is not None:
                    sys.exit(1)
            yield client
        finally:
            node.terminate()


def main() -> int:
    with running_node() as client:
        return 0 if ask_all(client) else 1


if __name__ == "__main__":
    sys.exit(main())
