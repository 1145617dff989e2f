from itertools import combinations

import numpy as np
import pytest

from blobs import BlobEngine, table
from rooms import SECOND, looking, mug, render, sweep
from sesame_ros.conversation.talk import Conversations
from sesame_ros.objects.identities import Identities
from sesame_ros.objects.ids import FINDER_IDS, MEMORY_IDS, TRACKER_IDS
from sesame_ros.vision.geometry import place
from sesame_ros.vision.viewpoints import Posed

ENGINE = BlobEngine()
RED, BLUE = mug(-0.8, 0, "red"), mug(-0.68, 0, "blue")
MUGS = ("red", "mug", 100, 120, 25), ("blue", "mug", 280, 120, 25)


def named(identities, image, text, depth=None, pose=None):
    identities.look_at(image)
    identities.stand_at(None if pose is None else Posed("odom", pose), 0)
    (found,) = ENGINE.ask(ENGINE.observe(image, depth), text).instances
    identities.name([found])
    return found.id


def in_room(identities, solids, pose, text):
    image, depth, _ = render(solids, pose, 160)
    return named(identities, image, text, depth, pose)


def test_no_two_nodes_give_the_same_id():
    for one, other in combinations((MEMORY_IDS, FINDER_IDS, TRACKER_IDS), 2):
        assert 0 < one.start < one.stop <= other.start < other.stop <= 2**32
    identities = Identities(FINDER_IDS, FINDER_IDS[-1])
    ids = [named(identities, table(*MUGS), f"the {it} mug") for it in ("red", "blue")]
    assert ids == [FINDER_IDS[-1], FINDER_IDS[0]]


def test_queries_and_conversations_call_an_object_by_one_id():
    identities = Identities()
    talks = Conversations(ENGINE, identities=identities)
    red = named(identities, table(*MUGS), "the red mug")
    blue = {named(identities, table(*MUGS, pan=pan), "the blue mug") for pan in range(0, 30, 3)}
    for speaker in ("one", "other"):
        answer = talks.say(speaker, ENGINE.observe(table(*MUGS, pan=20)), "the mug")
        assert [each.id for each in answer.instances] == [red, *blue]
    view, instance = identities.last_seen(red)
    identities.look_at(table(*MUGS))
    assert identities.find_again(view, instance, list).bbox == (75, 95, 51, 51)


def test_from_the_other_side_it_is_known_by_its_place():
    identities, behind = Identities(), looking((-0.8, 0.9, 0.5), RED.centre)
    first = in_room(identities, [RED], sweep()[1], "the red thing")
    assert in_room(identities, [RED], behind, "the thing") == first


def test_its_twin_in_a_place_that_looks_the_same_is_another():
    identities, twin = Identities(), mug(0.8, 0, "red")
    first = in_room(identities, [RED], sweep()[1], "the red thing")
    assert in_room(identities, [twin], sweep()[5], "the red thing") != first


@pytest.mark.parametrize("stamps", [(1, 1), (1, 2)])
def test_the_thing_beside_it_does_not_take_its_id(stamps):
    identities, ids = Identities(), []
    image, depth, _ = render([RED, BLUE], pose := sweep()[1], 160)
    for colour, stamp in zip(("red", "blue", "red"), (*stamps, 3), strict=True):
        answer = ENGINE.ask(ENGINE.observe(image, depth), f"the {colour} thing")
        place(answer, "map", pose, stamp * SECOND, "optical")
        identities.name(answer.instances)
        ids.append(answer.instances[0].id)
    assert ids == [1, 2, 1]


def test_nor_does_one_of_the_same_name_while_both_are_in_the_picture():
    identities, pose = Identities(), sweep()[1]
    image, depth, _ = render([RED, mug(-0.66, 0, "red")], pose, 160)
    found = ENGINE.ask(ENGINE.observe(image, depth), "the red thing").instances
    for stamp, each in enumerate(found, 1):
        identities.look_at(np.copy(image))
        identities.stand_at(Posed("odom", pose), stamp)
        identities.name([each])
    assert [each.id for each in found] == [1, 2]
