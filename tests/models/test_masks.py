"""What is done to SAM 2's masks, and which pixels a small thing is drawn from."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.engines.cascade.zooming import SMALL, ZoomingDrawer
from sesame_ros.models.sam2.cleaning import blended, cleaned, pixels_of

BOX = np.array([0.2, 0.2, 0.8, 0.8])


def square():
    logits = np.full((100, 100), -8, np.float32)
    logits[20:80, 20:80] = 8
    return logits


def test_specks_strays_and_unsure_holes_go():
    logits = square()
    logits[16:18, 30:32] = logits[88:, :] = 8
    logits[40:55, 40:55], logits[70, 70] = -1, -8
    assert np.array_equal(cleaned(logits, BOX), square() > 0)


def test_a_real_gap_and_both_halves_of_a_hidden_thing_stay():
    logits = square()
    logits[30:45, 30:45] = logits[:, 60:65] = -8
    assert np.array_equal(cleaned(logits, BOX), logits > 0)


def test_nothing_stays_nothing():
    nothing = np.full((3, 40, 60), -1, np.float32)
    assert not cleaned(blended(nothing, np.zeros(3), BOX), BOX).any()


def test_the_whole_beats_a_part_that_is_rated_a_little_higher():
    part = square()
    part[:50] = -8
    logits = blended(np.stack([part, part, square()]), np.array([0.9, 0.9, 0.8]), BOX)
    assert np.array_equal(logits > 0, square() > 0)


class BoxFiller:
    def __init__(self):
        self.shapes = []

    def encode(self, image):
        self.shapes.append(image.shape[:2])
        return image.shape[:2]

    def draw(self, shape, box):
        mask = np.zeros(shape, bool)
        mask[pixels_of(np.array(box), shape)] = True
        return mask


@given(st.integers(0, 639), st.integers(0, 479), st.integers(1, 200), st.integers(1, 200))
def test_a_box_is_drawn_whole_and_in_place_from_one_encoding(x, y, width, height):
    right, bottom = min(x + width, 640), min(y + height, 480)
    box = (
        np.array([x + 0.25, y + 0.25, right - 0.25, bottom - 0.25]) / [640, 480, 640, 480]
    ).tolist()
    drawer = ZoomingDrawer(filler := BoxFiller())
    frame = drawer.encode(np.zeros((480, 640, 3), np.uint8))
    for _ in range(2):
        mask = drawer.draw(frame, box)
        assert mask[y:bottom, x:right].all() and mask.sum() == (right - x) * (bottom - y)
    [shape] = filler.shapes
    assert (shape == (480, 640)) == (max(box[2] - box[0], box[3] - box[1]) > SMALL)
