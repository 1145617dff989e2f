"""The rules here are those of tf2's BufferCore and TimeCache."""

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


def drive(tree, seconds, y=0.0, child="base"):
    tree.add([link("map", child, pose(each, y), round(each * SECOND)) for each in seconds])


@pytest.mark.parametrize("child", ["base", "marker"])
@pytest.mark.parametrize("late", [9.5, 2, 1e-9])
def test_late_transforms_cost_no_frame_its_history(child, late):
    tree = TransformTree(cache_seconds=5)
    for seconds in np.arange(10, 12, 0.25):
        drive(tree, [seconds])
        drive(tree, [seconds, late + (seconds - 10) / 4], child=child)
    assert tree.lookup("map", "base", 11 * SECOND) == pytest.approx(pose(11))
    assert tree.lookup("map", child, 0) == pytest.approx(pose(11.75))


def test_a_frame_whose_clock_starts_again_loses_its_own_history(tree):
    drive(tree, [10, 11], child="marker")
    drive(tree, [2, 2.25, 2.5], y=7)
    assert tree.lookup("map", "camera", 0) == pytest.approx(pose(3, 7))
    assert tree.lookup("map", "base", 2 * SECOND) == pytest.approx(pose(2, 7))
    assert tree.lookup("map", "marker", 10 * SECOND) == pytest.approx(pose(10))
    with pytest.raises(TransformError):
        tree.lookup("map", "camera", 10 * SECOND)


@pytest.mark.parametrize(("following", "y"), [(3, 7), (12, 0)], ids=["a loop", "a late image"])
def test_when_the_camera_goes_back_the_next_transform_tells_why(following, y):
    drive(tree := TransformTree(), range(1, 12))
    tree.doubt(3 * SECOND)
    with pytest.raises(TransformError):
        tree.lookup("map", "base", 3 * SECOND)
    drive(tree, [following], y=7)
    assert tree.lookup("map", "base", 3 * SECOND) == pytest.approx(pose(3, y))


def test_one_transform_from_the_far_future_is_got_over(tree):
    drive(tree, [1e6, 12, 12.25, 12.5])
    assert tree.lookup("map", "base", 0) == pytest.approx(pose(12.5))


def test_a_frame_has_the_parent_that_it_had_then(tree):
    tree.add([link("map", "cup", pose(y=3), 10 * SECOND), link("base", "cup", pose(), 11 * SECOND)])
    assert tree.lookup("map", "cup", 10 * SECOND + 5) == pytest.approx(pose(y=3))
    assert tree.lookup("map", "cup", 11 * SECOND) == pytest.approx(pose(2, 0, 90))


def test_faults_are_named_and_bad_transforms_ignored(tree):
    bad = link("map", "arm", pose(x=np.nan))
    tree.add([bad, link("a", "b", pose()), link("b", "a", pose())], static=True)
    for source, cause in (("arm", "does not connect"), ("a", "loop"), ("", "no frame_id")):
        with pytest.raises(TransformError, match=cause):
            tree.lookup("map", source, 0)
