"""The docs' examples of `SesameClient`, against a node that sees one red mug."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sensor_msgs.msg import CameraInfo, Image

from blobs import SIZE, table
from live import camera_info, depth_frame, frame, running
from manual import PAGES, page_name, python_examples
from sesame_ros.msg import Answer
from sesame_ros.node import client


def test_each_runs_and_gets_an_answer(tmp_path, monkeypatch):
    examples = [(page, code) for page in PAGES for code in python_examples(page, needs_a_node=True)]
    assert examples
    with running(tmp_path, [str(Path(__file__).parents[1] / "blob_node.py")]) as node:
        topics = (CameraInfo, "camera_info"), (Image, "depth"), (Image, "image")
        publishers = [node.node.create_publisher(*each, 1) for each in topics]

        def stream():
            now, mug = node.now(), table(("red", "mug", 140, 120, 20))
            depth = depth_frame(np.ones(SIZE, np.float32), now)
            messages = camera_info(*SIZE[::-1]), depth, frame(mug, now)
            for publisher, message in zip(publishers, messages, strict=True):
                publisher.publish(message)

        node.node.create_timer(0.1, stream)
        node.until(lambda: all(each.get_subscription_count() for each in publishers))
        node.pause(0.5)
        in_namespace = client.SesameClient
        monkeypatch.setattr(
            client, "SesameClient", lambda: in_namespace(f"{node.namespace}/sesame")
        )
        with ThreadPoolExecutor(1) as program:
            for page, code in examples:
                node.heard.clear()
                node.result(program.submit(exec, compile(code, page_name(page), "exec"), {}))
                assert node.next("answer").outcome == Answer.FOUND, page
