import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.lens import Intrinsics

CAMERA = Intrinsics.of(200, 200, 79.5, 59.5, 160, 120)


def located(mask, depth):
    answer = Answer(Outcome.FOUND, instances=[Instance("box", 1.0, mask)])
    locate(answer, depth, CAMERA)
    return answer.instances[0], answer.warnings


def card(x=100, y=40, distance=0.8):
    """40 by 20 pixels, in front of a wall."""
    mask = np.zeros((120, 160), bool)
    mask[y : y + 20, x : x + 40] = True
    return mask, np.where(mask, distance, 6.0).astype(np.float32)


@given(st.integers(0, 120), st.integers(0, 100), st.floats(0.3, 3))
def test_the_box_is_where_the_pinhole_model_puts_it(x, y, distance):
    box = located(*card(x, y, distance))[0].box3d
    assert box.centre / distance == pytest.approx([(x - 60) / 200, (y - 50) / 200, 1], abs=0.006)
    assert box.size[:2] / distance == pytest.approx([0.2, 0.1], abs=0.02)
    assert np.linalg.norm(box.orientation) == pytest.approx(1)


def test_the_box_turns_with_the_object():
    mask = cv2.line(np.zeros((120, 160), np.uint8), (40, 20), (120, 100), 1, 9) > 0
    x, y, z, w = located(mask, np.ones((120, 160), np.float32))[0].box3d.orientation
    long_axis = [1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)]
    assert abs(np.dot(long_axis, [0.5**0.5, 0.5**0.5, 0])) > 0.999


def test_holes_and_a_leaking_mask_do_not_move_the_box():
    mask, depth = card()
    depth[42:44], depth[46:48], depth[50:52] = 0, np.nan, np.inf
    instance, _ = located(cv2.dilate(mask.astype(np.uint8), np.ones((7, 7))) > 0, depth)
    assert instance.box3d.centre == pytest.approx([0.16, -0.04, 0.8], abs=0.005)
    assert instance.box3d.size.max() < 0.18
    assert instance.valid_depth_fraction == pytest.approx(20 / 26)


def test_depth_may_have_another_resolution():
    mask, depth = card()
    centre = located(mask, depth[::2, ::2])[0].box3d.centre
    assert centre == pytest.approx([0.16, -0.04, 0.8], abs=0.005)


def test_no_readings_give_no_box_and_a_reason():
    mask, depth = card()
    instance, warnings = located(mask, depth * ~mask)
    assert instance.box3d is None and "too few of its pixels have depth" in warnings[0]
