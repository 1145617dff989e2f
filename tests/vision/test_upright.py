from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blobs import BlobEngine
from rooms import Solid, mug, render, sweep
from sesame_ros.answer import Outcome, Reason
from sesame_ros.conversation.talk import Conversation
from sesame_ros.engines.upright import upright
from sesame_ros.vision.lens import Intrinsics, project
from sesame_ros.vision.poses import moved
from sesame_ros.vision.upright import Roll

RED = mug(-0.7, 0.1, "red")


@pytest.mark.parametrize(
    ("up", "quarters"),
    [
        ((0, -1, 0), 0),
        ((0.6, -0.8, 0), 0),
        ((1, 0, 0), 1),
        ((0, 0.6, -0.8), 2),
        ((-0.8, 0.6, 0), 3),
        ((0, 0.1, -0.995), 0),
        (None, 0),
    ],
)
def test_gravity_gives_the_turn(up, quarters):
    assert Roll.to_upright(up).quarters == quarters


@given(st.integers(1, 3), st.integers(0, 10**6), st.booleans())
def test_a_point_stays_on_its_pixel_whatever_the_lens(quarters, seed, fisheye):
    random, roll = np.random.default_rng(seed), Roll(quarters)
    bends = tuple(random.uniform(-0.03, 0.03, 4 if fisheye else 12))
    lens = Intrinsics(0.9, 1.2, 0.45, 0.53, bends, fisheye)
    point = np.array([[*random.uniform(-0.3, 0.3, 2), 1]])
    x, y = project(lens, point)[0]
    for _ in range(quarters):
        x, y = y, 1 - x
    turned = moved(point, np.linalg.inv(roll.pose(np.eye(4))))
    assert project(roll.lens(lens), turned)[0] == pytest.approx([x, y])


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_the_model_sees_it_upright_and_answers_in_the_cameras_own_terms(quarters):
    engine, mount, pose = BlobEngine(), Roll(quarters), sweep()[1]
    image, depth, (mask,) = render([RED], pose)
    scene, back = upright(engine.observe(mount.pixels(image), mount.depth(depth)))
    assert np.array_equal(scene.image, image) and upright(scene)[0] is scene
    answer = engine.ask(scene, "the red thing")
    answer = back.answer(replace(answer, reasons=[Reason("red", 1, answer.instances[0].bbox)]))
    (found,) = answer.instances
    assert np.array_equal(found.mask, np.rot90(mask, quarters))
    assert (answer.image_height, answer.image_width) == found.mask.shape
    assert answer.reasons[0].bbox == found.bbox
    assert moved(found.box3d.centre, mount.pose(pose)) == pytest.approx(RED.centre, abs=0.01)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_left_is_the_upright_pictures_in_the_library_too(quarters):
    engine, mount = BlobEngine(), Roll(quarters)
    mugs = [Solid(x, 0, (0.1, 0.1, 0.05), True, colour="red") for x in (-0.95, -0.65)]
    image, depth, (left, _) = render(mugs, sweep()[1])
    scene, talk = engine.observe(mount.pixels(image), mount.depth(depth)), Conversation(engine)
    assert np.array_equal(engine.ask(scene, "the red mug").instances[0].mask, mount.pixels(left))
    assert talk.say(scene, "the red mug").outcome is Outcome.AMBIGUOUS
    assert np.array_equal(talk.say(scene, "the left one").mask, mount.pixels(left))
