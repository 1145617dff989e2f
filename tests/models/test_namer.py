"""The namer's parts that need no encoder."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.models.namer.layout import misplacement, related
from sesame_ros.models.ocr.reader import PrintReader, likeness

ROW = torch.tensor([[0.1, 0.4, 0.2, 0.6], [0.4, 0.3, 0.6, 0.7], [0.8, 0.45, 0.85, 0.55]])


@pytest.mark.parametrize(
    ("places", "index"),
    [("left", 0), ("right", 2), ("middle", 1), ("big", 1), ("small", 2), ("second right", 1)],
)
def test_a_place_picks_one_of_a_row(places, index):
    misses = misplacement(ROW, torch.ones(3), places.split())
    assert (misses < 0.3).tolist() == [each == index for each in range(3)]


def test_only_things_of_the_kind_count_as_further_left():
    assert misplacement(ROW, torch.tensor([0.0, 1, 1]), ["left"])[1] < 0.01


@given(st.lists(st.floats(0, 0.5), min_size=8, max_size=8))
def test_left_and_right_are_mirror_images(numbers):
    boxes = torch.tensor(numbers).view(2, 2, 2).cumsum(1).view(2, 4)
    mirrored = boxes[:, [2, 1, 0, 3]] * torch.tensor([-1, 1, -1, 1]) + torch.tensor([1, 0, 1, 0])
    left, right = (
        related(boxes[:1], "left", boxes[1:]),
        related(mirrored[:1], "right", mirrored[1:]),
    )
    assert 0 <= left <= 1
    assert float(left) == pytest.approx(float(right), abs=1e-3)


def test_print_is_read_and_matched_loosely():
    label = np.full((120, 160, 3), 230, np.uint8)
    cv2.putText(label, "LENTILS", (6, 50), cv2.FONT_HERSHEY_DUPLEX, 1.1, (120, 0, 0), 2)
    cv2.putText(label, "in water", (30, 95), cv2.FONT_HERSHEY_DUPLEX, 0.6, (0, 0, 0), 1)
    reader = PrintReader()
    assert reader(label)[0] == "lentils"
    assert reader(np.zeros((300, 3, 3), np.uint8)) == []
    assert likeness("lentil", ["lentils"]) == 1 > likeness("lentil", ["entil"]) > 0.5
    assert likeness("beans", ["lentils"]) == likeness("ham", ["shampoo"]) == 0
