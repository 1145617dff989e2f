"""Plans from true masks and noisy depth, carried out with friction alone holding the object."""

from itertools import islice

import cv2
import numpy as np
import pytest

from sesame_ros import Answer, Depth, Instance, Intrinsics, Outcome
from sesame_ros.picking.gripper import Gripper
from sesame_ros.picking.plan import Destination, Grip, plan_pick
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.poses import pose_of

pytestmark = pytest.mark.usefixtures("osmesa")


def attempt(name, relation, anchor, grip=None, miss=0.0, masked=lambda mask: mask, seed=0):
    """The result, and where it was held, in the thing's own frame."""
    from simulator.camera import FOCAL, HEIGHT, WIDTH, K
    from simulator.scenes import Laid, Layout, camera_pose
    from simulator.things import shapes
    from simulator.trial import carry_out
    from simulator.world import World

    things, eye = shapes(), camera_pose(50, 10, 0.85)
    laid = Laid.at(things[name], -0.17, -0.05, 0.5)
    world = World(Layout([laid, Laid.at(things[anchor], 0.16, 0.1, 0)], eye))
    frame = world.photograph(np.random.default_rng(seed))
    lens = Intrinsics.of(FOCAL, FOCAL, K[0, 2], K[1, 2], WIDTH, HEIGHT)
    depth, thing = Depth(frame.depth / np.float32(1000), lens), Instance("", 1, frame.masks[name])
    thing.mask = masked(thing.mask)
    locate(Answer(Outcome.FOUND, instances=[thing]), depth.metres, lens)
    there = Destination(relation, Instance("", 1, frame.masks[anchor]))
    plan = plan_pick(depth, thing, Gripper(), grip and Grip(grip), there).moved(eye)
    motion = plan.places[0] @ np.linalg.inv(
        eye @ pose_of(thing.box3d.centre, thing.box3d.orientation)
    )
    grasp = plan.grasps[0].pose
    grasp[2, 3] += miss
    result = carry_out(world, name, grasp, motion, relation, anchor)
    return result, laid.rotation.inv().apply(grasp[:3, 3] - laid.position)


@pytest.mark.parametrize(
    ("name", "relation", "anchor", "grip", "is_held_well"),
    [
        ("banana", "on", "plate", None, lambda x, y: abs(x) < 0.03),
        ("apple", "in", "bowl", None, lambda x, y: np.hypot(x, y) < 0.01),
        ("bowl", "on", "plate", None, lambda x, y: np.hypot(x, y) > 0.06),
        ("drill", "near", "bowl", None, lambda x, y: abs(x) < 0.01 and abs(y) < 0.045),
        ("mug", "on", "plate", "handle", lambda x, y: x > 0.05),
        ("mug", "on", "plate", "rim", lambda x, y: np.hypot(x, y) < 0.05),
        ("screwdriver", "on", "plate", "handle", lambda x, y: abs(x) < 0.05),
        ("spoon", "on", "plate", "handle", lambda x, y: x < 0.057),
    ],
)
def test_it_is_held_by_the_right_part_and_ends_where_it_should(
    name, relation, anchor, grip, is_held_well
):
    result, held = attempt(name, relation, anchor, grip)
    assert is_held_well(*held[:2])
    assert (result.lifted, result.placed, result.disturbed) == (True, True, ())


def test_a_handle_that_the_mask_leaves_out_is_still_found():
    def body_alone(mask):
        whole = mask.astype(np.uint8)
        body = (
            cv2.morphologyEx(
                whole, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (31, 31))
            )
            > 0
        )
        assert mask.sum() - body.sum() > 200
        return body

    result, held = attempt("mug", "on", "plate", "handle", masked=body_alone)
    assert result.lifted and held[0] > 0.05


def test_a_plate_is_lifted_by_its_rim():
    result, held = attempt("plate", "near", "bowl")
    assert result.lifted and np.hypot(*held[:2]) > 0.08


def test_a_plate_is_put_down_again_at_least_half_of_the_time():
    """It swings in the fingers, and by the depth's noise stays hooked on them one time in ten."""
    placed = (seed for seed in range(8) if attempt("plate", "near", "bowl", seed=seed)[0].placed)
    assert len(list(islice(placed, 4))) == 4


def test_a_grasp_that_misses_fails():
    result, _ = attempt("apple", "in", "bowl", miss=0.045)
    assert not result.lifted and not result.placed
