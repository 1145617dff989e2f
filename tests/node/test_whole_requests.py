"""Ordinals, relations, conditions and follow-ups, answered over ROS by the model `small`."""

import cv2
import numpy as np
import pytest

from live import frame, running
from sesame_ros.messages.answers import to_answer
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient
from sesame_ros.vision.samples import COFFEE


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("requests")
    with running(folder, ["-m", "sesame_ros"], model="small", default_timeout=110.0) as live:
        yield live


def test_an_ordinal_is_on_that_cup_or_is_corrected_with_the_count(node):
    row = np.full((480, 600, 3), 200, np.uint8)
    row[160:323] = np.tile(cv2.resize(COFFEE.read()[10:390, 60:500], (200, 163)), (1, 3, 1))
    third, fourth = (
        node.ask(f"the {rank} cup from the left", image=frame(row)) for rank in ("third", "fourth")
    )
    assert (third.outcome, to_answer(third).instances[0].bbox[0] // 200) == (Answer.FOUND, 2)
    assert (fourth.outcome, fourth.reply) == (Answer.ABSENT, "I see only three cups.")


@pytest.mark.parametrize(
    ("text", "outcome", "reply"),
    [
        (
            "the cup on the floor",
            Answer.ABSENT,
            "The cup is on the saucer, not on the floor. That one?",
        ),
        (
            "if there is a dog, segment it, otherwise the cat",
            Answer.ABSENT,
            "I see no dog. I see no cat.",
        ),
        ("wash the spoon", Answer.FOUND, "Here is the spoon."),
        ("[Music]", Answer.REPLY, "I heard nothing to look for. Tell me what to find."),
    ],
)
def test_the_whole_request_decides(node, text, outcome, reply):
    answer = node.ask(text, image=frame(COFFEE.read()))
    assert (answer.outcome, answer.reply) == (outcome, reply)


def test_a_mask_that_was_turned_down_is_not_given_again(node):
    with SesameClient(f"{node.namespace}/sesame") as client:
        turns = "the spoon", "no, that's the bed", "the spoon"
        outcomes = [
            client.converse(text, image=COFFEE.read(), timeout=100).outcome for text in turns
        ]
    assert outcomes == [Answer.FOUND, Answer.REPLY, Answer.ABSENT]
