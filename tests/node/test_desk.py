"""The model `small` on real desks and tables, from sentence to grasp target."""

import json

import numpy as np
import pytest
from PIL import Image as Picture

from bring_me import grasp_target
from helpers import DESK, box_iou, iou, sesame
from live import PATIENT, RGBD, camera_info, depth_frame, frame, running
from sesame_ros.messages.answers import to_answer, to_tool_result
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient
from sesame_ros.vision.images import read_image
from sesame_ros.vision.samples import COFFEE

MUG_CENTRE = (0.31, 0.17, 1.18)
INFO = camera_info(640, 480, 520.9, 521.0, 325.1, 249.7)


@pytest.fixture(scope="module")
def metres(shared):
    return np.array(Picture.open(shared / "data/rgbd/1_depth.png")).astype(np.float32) / 5000


@pytest.fixture(scope="module")
def node(tmp_path_factory, shared):
    folder = tmp_path_factory.mktemp("desk")
    lesson = [shared / "data/rgbd/1.png", "--box", *DESK["mug"], "--out", folder / "objects"]
    assert sesame("teach", "my blue beaker", *lesson) == 0  # its name is no description
    options = {"model": "small", "objects": folder / "objects", "default_timeout": 110.0}
    with running(folder, ["-m", "sesame_ros"], **options, **PATIENT) as live:
        yield live


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def test_the_mug_is_located_alike_from_millimetres_and_metres(node, desk, metres):
    centres = []
    for values in (metres, np.round(metres * 1000).astype(np.uint16)):
        parts = {"image": frame(desk), "depth": depth_frame(values), "camera_info": INFO}
        answer = node.ask("bring me the white mug", **parts)
        assert answer.outcome == Answer.FOUND
        assert box_iou(to_answer(answer).instances[0].bbox, DESK["mug"]) > 0.7
        assert xyz(answer.instances[0].size).max() < 0.2
        centres.append(xyz(answer.instances[0].pose.position))
    assert np.linalg.norm(centres[0] - MUG_CENTRE) < 0.06
    assert np.linalg.norm(centres[0] - centres[1]) < 0.002
    for_planner = json.loads(json.dumps(to_tool_result(answer)))
    assert for_planner["instances"][0]["position"] == pytest.approx(centres[1], abs=0.001)


def test_another_tin_is_denied_and_named_by_its_print(node, shared):
    table = frame(read_image(shared / "data/tabletop/0002.png"))
    answer = node.ask("bring me the soup can", image=table)
    assert answer.outcome == Answer.ABSENT
    assert answer.reply.lower() == "i see no soup can. did you mean the can of spam?"
    assert node.ask(answer.alternatives[0].label, image=table).outcome == Answer.FOUND


def test_a_taught_object_is_found_from_another_side_and_its_like_is_not(node, shared):
    moved = frame(read_image(shared / "data/rgbd/2.png"))
    answer, mug = (node.ask(text, image=moved) for text in ("my blue beaker", "the white mug"))
    assert answer.outcome == Answer.FOUND
    assert iou(to_answer(answer).mask, to_answer(mug).mask) > 0.7
    assert node.ask("my blue beaker", image=frame(COFFEE.read())).outcome == Answer.ABSENT


def test_a_threshold_changes_live(node, desk):
    assert node.set(found_above=1.0).successful
    assert node.ask("the keyboard", image=frame(desk)).outcome == Answer.UNCERTAIN
    assert node.set(found_above=0.7).successful
    assert node.ask("the keyboard", image=frame(desk)).outcome == Answer.FOUND


def test_the_example_hears_a_correction_and_gets_a_pose(node, desk, metres):
    def messages():
        now = node.now()
        return INFO, depth_frame(metres, now), frame(desk, now)

    questions = []
    with node.streaming(RGBD, messages, 0.2), SesameClient(f"{node.namespace}/sesame") as client:
        target = node.run(
            grasp_target, client, "bring me the green mug", lambda q: not questions.append(q)
        )
    assert questions == ["I see no green mug. Did you mean the white mug?"]
    assert np.linalg.norm(xyz(target.pose.position) - MUG_CENTRE) < 0.06
