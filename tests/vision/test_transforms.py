"""The rules here are those of tf2's BufferCore and TimeCache."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rooms import SECOND, link
from sesame_ros.vision.poses import pose_of, quaternion_of, rotation_of
from sesame_ros.vision.transforms import TransformError, TransformTree


def pose(x=0.0, y=0.0, degrees=0.0):
    return pose_of([x, y, 0], Rotation.from_euler("z", degrees, degrees=True).as_quat())


@pytest.fixture
def tree():
    tree = TransformTree()
    tree.add([link("base", "/camera", pose(x=0.5))], static=True)
    tree.add([link("map", "base", pose(2, 0, 90), 11 * SECOND)])
    tree.add([link("map", "base", pose(), 10 * SECOND)])  # late, but no jump
    return tree


@given(st.integers(0, 10**6))
def test_quaternions_are_x_y_z_w(seed):
    turn = Rotation.from_rotvec(np.random.default_rng(seed).normal(size=3))
    assert rotation_of(turn.as_quat()) == pytest.approx(turn.as_matrix())
    assert abs(quaternion_of(turn.as_matrix()) @ turn.as_quat()) == pytest.approx(1)


def test_it_moves_in_a_straight_line_and_turns_evenly(tree):
    between = tree.lookup("map", "camera", 10 * SECOND + SECOND // 2)
    assert between == pytest.approx(pose(1, 0, 45) @ pose(x=0.5))
    assert tree.lookup("/camera", "map", 10 * SECOND) == pytest.approx(pose(x=-0.5))
    assert tree.lookup("map", "base", 0) == pytest.approx(pose(2, 0, 90))


def test_it_turns_the_short_way():
    tree = TransformTree()
    tree.add([link("map", "base", pose(degrees=d), t) for t, d in ((2, 170), (4, -170))])
    assert tree.lookup("map", "base", 3) == pytest.approx(pose(degrees=180), abs=1e-9)


@pytest.mark.parametrize("seconds", [9, 12])
def test_it_never_extrapolates_but_needs_only_the_links_between(tree, seconds):
    with pytest.raises(TransformError, match=f"not at {seconds}"):
        tree.lookup("map", "camera", seconds * SECOND)
    assert tree.lookup("base", "camera", seconds * SECOND) == pytest.approx(pose(x=0.5))


def test_a_jump_back_drops_all_but_the_static_ones(tree):
    tree.add([link("map", "base", pose(y=7), 2 * SECOND)])
    assert tree.lookup("map", "camera", 0) == pytest.approx(pose(0.5, 7))
    with pytest.raises(TransformError):
        tree.lookup("map", "camera", 10 * SECOND)


def test_faults_are_named_and_bad_transforms_ignored(tree):
    bad = link("map", "arm", pose(x=np.nan))
    tree.add([bad, link("a", "b", pose()), link("b", "a", pose())], static=True)
    for source, cause in (("arm", "does not connect"), ("a", "loop"), ("", "no frame_id")):
        with pytest.raises(TransformError, match=cause):
            tree.lookup("map", source, 0)


@pytest.mark.parametrize(
    ("chain", "target", "ground"),
    [
        ("map odom base_link camera", "map", "map"),
        ("map robot1/odom base_link camera", "base_link", "robot1/odom"),
        ("world arm camera", "arm", "world"),
        ("base_link camera", "base_link", "base_link"),
        ("heightmap arm camera", "heightmap", None),
    ],
)
def test_gravity_comes_from_the_steadiest_frame_that_promises_it(chain, target, ground):
    tree = TransformTree()
    tree.add([link(*names, pose(x=1)) for names in pairwise(chain.split())], static=True)
    tree.add([link("robot0/odom", "robot0/base_link", pose())], static=True)
    assert (tree.ground(target, "camera", SECOND) or [None])[0] == ground
