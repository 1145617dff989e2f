"""Relations in 3D, in scenes where the picture alone misleads. The engine ignores such words."""

import numpy as np
import pytest

from blobs import BlobEngine
from rooms import Solid, looking, mug, render
from sesame_ros.answer import Outcome, Query
from sesame_ros.conversation.talk import Conversation

POSE = looking((0, -0.9, 0.3), (0, 0, 0.08))


def chosen(solids, text):
    """The outcome, and which solids its instances are."""
    image, depth, masks = render(solids, POSE, noise=0.001)
    depth.up = None
    engine = BlobEngine()
    answer = engine.ask(engine.observe(image, depth), Query(text, bare=True))
    assert all(each.box3d for each in answer.instances)
    found = [np.argmax([(it.mask & mask).sum() for mask in masks]) for it in answer.instances]
    return answer.outcome, found


@pytest.mark.parametrize(
    ("word", "index"), [("nearest", 0), ("farthest", 1), ("tallest", 1), ("smallest", 0)]
)
def test_rankings_are_in_metres(word, index):
    far_and_tall = Solid(0.2, 0.6, (0.12, 0.12, 0.16), True, colour="red")
    solids = [mug(-0.1, -0.3, "red"), far_and_tall]
    assert chosen(solids, f"the {word} red thing") == (Outcome.FOUND, [index])


def test_a_choice_in_a_conversation_is_in_metres():
    far_and_tall = Solid(0.3, 0.8, (0.12, 0.12, 0.16), True, colour="red")
    image, depth, masks = render([mug(-0.1, -0.3, "red"), far_and_tall], POSE)
    talk = Conversation(engine := BlobEngine())
    asked = talk.say(engine.observe(image), Query("the red thing", bare=True))
    assert asked.outcome is Outcome.AMBIGUOUS
    (found,) = talk.say(engine.observe(image, depth), "the taller one").instances
    assert (found.mask & masks[1]).any() and found.box3d.size[0] == pytest.approx(0.16, abs=0.02)


def test_a_tie_stays_ambiguous():
    twins = [mug(-0.2, 0, "red"), mug(0.2, 0, "red")]
    assert chosen(twins, "the nearest red thing")[0] is Outcome.AMBIGUOUS


@pytest.mark.parametrize(
    ("relation", "index"), [("on", 0), ("behind", 1), ("in front of", 2), ("nearest to", 0)]
)
def test_relations_pick_one_of_three(relation, index):
    on_it = Solid(-0.06, 0, (0.09, 0.09, 0.1), True, base=0.1, colour="red")
    others = [mug(0.27, 0.5, "red"), mug(0.1, -0.3, "red")]
    solids = [on_it, *others, Solid(0, 0, (0.25, 0.2, 0.1), colour="blue")]
    assert chosen(solids, f"the red thing {relation} the blue thing") == (Outcome.FOUND, [index])


def test_a_relation_that_depth_refutes_is_absent():
    solids = [mug(0.1, -0.3, "red"), Solid(-0.1, 0, (0.2, 0.2, 0.1), colour="blue")]
    assert chosen(solids, "the red thing behind the blue thing") == (Outcome.ABSENT, [])


def test_two_flat_things_side_by_side_are_not_on_each_other():
    book, keyboard = (
        Solid(-0.11, 0, (0.2, 0.15, 0.02), colour="blue"),
        Solid(0.11, 0, (0.2, 0.12, 0.03), colour="red"),
    )
    assert chosen([book, keyboard], "the red thing on the blue thing") == (Outcome.ABSENT, [])
    assert chosen([book, keyboard], "the red thing next to the blue thing") == (Outcome.FOUND, [1])
    stacked = Solid(-0.11, 0, (0.12, 0.08, 0.03), base=0.02, colour="red")
    assert chosen([book, stacked], "the red thing on the blue thing") == (Outcome.FOUND, [1])
    assert chosen([book, stacked], "the blue thing on the red thing") == (Outcome.ABSENT, [])
