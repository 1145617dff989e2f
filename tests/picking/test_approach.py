"""Base poses, in a ray-traced room."""

import numpy as np
import pytest

from rooms import Solid, looking, render
from sesame_ros.answer import Box3D
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.picking.approach import poses_to_check, poses_to_explore, poses_to_reach
from sesame_ros.picking.floor_plan import Costmap, FloorPlan
from sesame_ros.vision.poses import pose_of

TABLE = Solid(0, 0.2, (1.6, 0.9, 0.7))
MUG = Box3D(np.array([0, 0, 0.75]), np.array([0, 0, 0, 1.0]), np.full(3, 0.1), np.empty((0, 3)))
EYE = np.array([0, -2, 1.2])


def view(eye, at, solids=(TABLE,)):
    image, depth, _ = render(solids, pose := looking(eye, at), 160)
    return Keyframe.of(image, depth, pose, 0, "camera")


def costmap(blocked, origin=(-3, -3, 0), turn=(0, 0, 0, 1), cost=100):
    """6 m by 5 m, with `cost` where `blocked(x, y)`."""
    pose, (rows, columns) = pose_of(origin, turn), np.indices((100, 120))
    x, y = np.tensordot(pose[:2, :2], np.array([columns, rows]) * 0.05 + 0.025, 1)
    return Costmap(np.where(blocked(x + origin[0], y + origin[1]), cost, 0), 0.05, pose)


def faces(poses, point):
    offsets = point[:2] - poses[:, :2]
    return np.allclose(np.cos(np.arctan2(*offsets.T[::-1]) - poses[:, 2]), 1)


def test_poses_face_the_object_within_reach_from_where_it_was_seen_and_clear_of_its_table():
    poses = poses_to_reach(FloorPlan([view(EYE, MUG.centre)]), MUG, EYE, 0.7)
    assert poses[0, :2] == pytest.approx((0, -0.7), abs=0.01)
    assert len(poses) > 2 and faces(poses, MUG.centre)
    assert np.linalg.norm(poses[:, :2], axis=1).max() <= 0.7001
    assert poses[:, 1].max() < -0.25 - 0.15
    assert not len(poses_to_reach(FloorPlan([view(EYE, MUG.centre)]), MUG, EYE, 0.3))


@pytest.mark.parametrize("cost", [99, 100, -1])
@pytest.mark.parametrize("placed", [{}, {"origin": (3, -3, 0), "turn": (0, 0, 1, 1)}])
def test_no_pose_is_in_a_cell_that_the_costmap_forbids(cost, placed):
    grid = costmap(lambda x, y: x < 0.3, cost=cost, **placed)
    poses = poses_to_reach(FloorPlan([view(EYE, MUG.centre)], grid), MUG, EYE, 0.7)
    assert len(poses) and poses[:, 0].min() >= 0.3 and poses[:, 1].max() < 0


def test_a_doubtful_thing_is_looked_at_from_nearer_and_from_another_angle():
    poses = poses_to_check(FloorPlan([view(EYE, MUG.centre)]), MUG, EYE)
    assert faces(poses, MUG.centre) and np.linalg.norm(poses[0, :2]) < 1.3
    assert 20 < abs(np.degrees(poses[0, 2]) - 90) < 50


def test_the_next_looks_are_where_none_has_been_and_differ():
    views = [view((0, 0, 1.2), (np.cos(a), np.sin(a), 0.9), ()) for a in np.linspace(0, np.pi, 7)]
    poses = poses_to_explore(FloorPlan(views))
    assert len(poses) == 5 and np.sin(poses[0, 2]) < 0
    assert len({tuple(each) for each in poses.round(1)}) == 5


def test_a_room_that_has_all_been_seen_needs_no_more_looks():
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    views = [view((0, 0, 1.2), (np.cos(a), np.sin(a), 0.9), ()) for a in turns]
    room = costmap(lambda x, y: np.maximum(abs(x), abs(y)) > 1.5)
    assert not len(poses_to_explore(FloorPlan(views, room)))
    assert len(poses_to_explore(FloorPlan(views[:6], room)))
