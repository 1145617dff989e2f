"""The docs' examples of `SesameClient`, against a node that sees one red mug."""

import numpy as np

from blobs import SIZE, table
from live import BLOBS, PATIENT, RGBD, camera_info, depth_frame, frame, running
from manual import PAGES, page_name, python_examples
from sesame_ros.msg import Answer
from sesame_ros.node import client


def test_each_runs_and_gets_an_answer(tmp_path, monkeypatch):
    examples = [(page, code) for page in PAGES for code in python_examples(page, needs_a_node=True)]
    assert examples

    def messages():
        now, mug = node.now(), table(("red", "mug", 140, 120, 20))
        depth = depth_frame(np.ones(SIZE, np.float32), now)
        return camera_info(*SIZE[::-1]), depth, frame(mug, now)

    with running(tmp_path, BLOBS, **PATIENT) as node, node.streaming(RGBD, messages):
        in_namespace = client.SesameClient
        monkeypatch.setattr(
            client, "SesameClient", lambda: in_namespace(f"{node.namespace}/sesame")
        )
        for page, code in examples:
            node.listen_afresh()
            node.run(exec, compile(code, page_name(page), "exec"), {})
            assert node.next("answer").outcome == Answer.FOUND, page
