"""Grasps, places and obstacles, on ray-traced solids whose true shapes are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rooms import Solid, looking, render
from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.errors import SesameError
from sesame_ros.picking.gripper import Gripper
from sesame_ros.picking.obstacles import Obstacle, ObstacleNames
from sesame_ros.picking.plan import Destination, Grip, plan_pick
from sesame_ros.vision.free_space import empty_spot
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.level import turn_about_z
from sesame_ros.vision.poses import moved, pose_of
from sesame_ros.vision.upright import Roll

EYE = looking((0, -0.55, 0.6), (0, 0, 0))
BLOCK = Solid(-0.17, -0.05, (0.04, 0.1, 0.06), yaw=0.4)
STAND = Solid(0.1, 0.03, (0.2, 0.2, 0.05))


def planned(solids, relation=None, eye=EYE, gripper=None, grip=None):
    """For the first solid, to go by the second. With no gravity given; in the table's frame."""
    _, depth, masks = render(solids, eye, 480, noise=0.002)
    depth, thing = replace(depth, up=None), Instance("it", 1.0, masks[0])
    locate(Answer(Outcome.FOUND, instances=[thing]), depth.metres, depth.camera)
    there = relation and Destination(relation, Instance("the anchor", 1.0, masks[1]))
    plan = plan_pick(depth, thing, gripper or Gripper(), grip, there).moved(eye)
    return plan, eye @ pose_of(thing.box3d.centre, thing.box3d.orientation)


def inside(solid, points):
    own = (points - solid.centre) @ turn_about_z(solid.yaw)
    is_in = (np.abs(own) < np.array(solid.size) / 2).all(1)
    return is_in & (np.hypot(*own.T[:2]) < solid.size[0] / 2) if solid.is_round else is_in


def swept(grasp, gripper):
    """Points that the open gripper passes through on its way in."""
    hand = np.vstack([*gripper.fingers(), gripper.palm()])
    way = [hand - (0, 0, back) for back in np.linspace(0, gripper.approach, 16)]
    return moved(np.vstack(way), grasp.pose)


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.floats(0.02, 0.065), st.floats(0.02, 0.18), st.floats(0, np.pi), st.floats(0.4, 0.8),
    st.floats(0, 2 * np.pi),
)  # fmt: skip
def test_the_best_grasp_spans_the_narrow_side_and_touches_nothing(width, height, yaw, eye, side):
    box = Solid(0, 0, (width, 0.12, height), yaw=yaw)
    can = Solid(0.125 * np.cos(side), 0.125 * abs(np.sin(side)), (0.07, 0.07, 0.12), True)
    grasp = planned([box, can], eye=looking((0, -0.45, eye), (0, 0, 0)))[0].grasps[0]
    assert abs(grasp.pose[:3, 1] @ turn_about_z(yaw)[:, 0]) > 0.95
    assert grasp.width == pytest.approx(width, abs=0.01)
    points = swept(grasp, Gripper())
    assert points[:, 2].min() > 0
    assert not inside(box, points).any() and not inside(can, points).any()
    closing = moved(np.outer(np.linspace(-0.04, 0.04, 17), (0, 1, 0)) + (0, 0, 0.005), grasp.pose)  # noqa: RUF005
    assert inside(box, closing).any()


@pytest.mark.parametrize("is_round", [False, True])
def test_a_thing_that_is_too_wide_gets_no_grasp_but_from_a_wider_gripper(is_round):
    wide = [Solid(0, 0, (0.11, 0.11, 0.1), is_round, yaw=0.5)]
    plan, _ = planned(wide)
    assert plan.grasps == []
    assert plan.why_no_grasps == "it is too wide for a gripper that opens 85 mm"
    larger = planned(wide, gripper=Gripper(opening=0.14, palm_length=0.17))[0]
    assert larger.grasps[0].width == pytest.approx(0.11, abs=0.01)


def test_a_distant_thing_gets_no_grasp():
    plan, _ = planned([Solid(0, 0, (0.06, 0.3, 0.3))], eye=looking((0, -3.5, 3), (0, 0, 0)))
    assert plan.grasps == [] and "too far away" in plan.why_no_grasps


def test_a_thing_that_is_hemmed_in_gets_no_grasp():
    walls = [Solid(x, 0, (0.08, 0.3, 0.1)) for x in (-0.07, 0.07)]
    above = looking((0, -0.1, 0.7), (0, 0, 0))
    plan, _ = planned([Solid(0, 0, (0.04, 0.15, 0.04)), *walls], eye=above)
    assert plan.grasps == [] and "no room" in plan.why_no_grasps


def test_a_part_is_held_where_its_mask_is_or_not_at_all():
    bar = Solid(0, 0, (0.24, 0.03, 0.03))
    end = render([bar], EYE, 480)[2][0] & (np.arange(480) > 280)
    plan, _ = planned([bar], grip=Grip("tip", lambda: end))
    assert min(grasp.pose[0, 3] for grasp in plan.grasps) > 0.06
    plan, _ = planned([bar], grip=Grip("handle"))
    assert (plan.grasps, plan.why_no_grasps) == ([], "I do not see its handle")


def test_gravity_is_found_though_the_camera_is_upside_down():
    plan, _ = planned([BLOCK], eye=Roll(2).pose(EYE))
    assert plan.grasps[0].pose[2, 2] < -0.99
    assert inside(BLOCK, plan.grasps[0].pose[None, :3, 3])


def test_a_place_on_something_rests_on_its_free_part_and_keeps_the_orientation():
    there = Solid(0.15, 0.07, (0.08, 0.08, 0.04), base=0.05)
    plan, box = planned([BLOCK, STAND, there], "on")
    assert plan.places[0][:3, :3] == pytest.approx(box[:3, :3], abs=1e-6)
    corners = (np.indices((5, 5, 2)).reshape(3, -1).T / (4, 4, 1) - 0.5) * BLOCK.size
    corners = corners @ turn_about_z(BLOCK.yaw).T + BLOCK.centre
    for place in plan.places:
        bottom = moved(corners, place @ np.linalg.inv(box))[::2]
        assert bottom[:, 2] == pytest.approx(0.05, abs=0.004)
        assert inside(STAND, bottom - (0, 0, 0.01)).mean() > 0.9
        assert not inside(there, bottom + np.array([0, 0, 0.01])).any()


@pytest.mark.parametrize(
    ("relation", "towards"),
    [("left", (-1, 0)), ("right", (1, 0)), ("front", (0, -1)), ("behind", (0, 1)), ("near", None)],
)
def test_a_place_beside_something_is_on_that_side_of_it(relation, towards):
    anchor = Solid(0.03, 0.05, (0.08, 0.08, 0.04), True)
    plan, box = planned([replace(BLOCK, x=-0.2, y=-0.15), anchor], relation)
    offset = plan.places[0][:2, 3] - anchor.centre[:2]
    assert 0.06 < np.linalg.norm(offset) < 0.2
    assert plan.places[0][2, 3] == pytest.approx(box[2, 3], abs=0.004)
    assert towards is None or offset @ towards > 0.9 * np.linalg.norm(offset)


@pytest.mark.parametrize(
    ("others", "relation", "reason"),
    [
        ([STAND, replace(STAND, size=(0.16, 0.16, 0.03), base=0.05)], "on", "no free, level spot"),
        ([replace(STAND, size=(0.04, 0.04, 0.05))], "on", "no free, level spot"),
        ([STAND], "in", "no free, level spot"),
        ([STAND], "under", "only on, in or beside"),
    ],
    ids=["full", "too small", "closed", "under"],
)
def test_where_it_cannot_go_there_are_grasps_but_no_places(others, relation, reason):
    plan, _ = planned([BLOCK, *others], relation)
    assert plan.grasps and plan.places == [] and reason in plan.why_no_places


def test_the_support_and_the_obstacles_hold_the_scene_but_not_the_gripper():
    can = Solid(-0.05, 0.15, (0.07, 0.07, 0.12), True)
    plan, _ = planned([BLOCK, STAND, can], "on")
    assert plan.support.pose[2, 3] + plan.support.size[2] / 2 == pytest.approx(0, abs=0.002)
    assert plan.support.holds(np.array([[BLOCK.x, BLOCK.y, -0.01]])).all()
    for solid, label in ((STAND, "the anchor"), (can, "")):
        assert [it.label for it in plan.obstacles if it.holds(solid.centre[None])] == [label]
    clear = np.vstack([swept(plan.grasps[0], Gripper()), BLOCK.centre])
    assert not any(each.holds(clear).any() for each in plan.obstacles)


def test_an_obstacle_keeps_its_id_while_it_stays():
    def at(*xs):
        return [Obstacle(pose_of((x, 0, 0), (0, 0, 0, 1)), np.full(3, 0.08)) for x in xs]

    names = ObstacleNames("box")
    assert [each.id for each in names.name(at(0, 0.3))] == ["box_1", "box_2"]
    assert [each.id for each in names.name(at(0.6, 0.31))] == ["box_3", "box_2"]
    assert names.name([]) == []
    assert [each.id for each in names.name(at(0.01))] == ["box_1"]


def test_an_empty_spot_is_on_the_free_part_and_a_full_surface_has_none():
    load = Solid(0.15, 0.03, (0.09, 0.19, 0.02), base=0.05)
    _, depth, masks = render([STAND, load], EYE, 480, noise=0.002)
    spot = empty_spot(replace(depth, up=None), masks[0] | masks[1])
    points = moved(depth.points(*np.nonzero(spot & depth.valid)), EYE)
    assert len(points) > 500 and not (spot & masks[1]).any()
    assert np.median(points, 0)[[0, 2]] == pytest.approx((0.052, 0.05), abs=0.01)
    _, depth, masks = render([STAND, replace(load, x=0.1, size=(0.16, 0.16, 0.02))], EYE, 480)
    assert empty_spot(depth, masks[0]) is None


@pytest.mark.parametrize("opening", [0.0, -0.1, 85.0, float("nan")])
def test_a_gripper_of_no_possible_size_is_refused(opening):
    with pytest.raises(SesameError, match="opening must be from"):
        Gripper(opening=opening)
