"""The namer's parts that need no encoder."""

import cv2
import numpy as np
import pytest
import torch

from sesame_ros.language.vocabulary import Vocabulary
from sesame_ros.models.namer.rivals import Rivals
from sesame_ros.models.namer.view import View
from sesame_ros.models.ocr.reader import PrintReader, likeness
from sesame_ros.models.regions.detectors import Detections, OpenProposals
from sesame_ros.models.regions.encoders import Regions


def test_a_bare_last_word_stands_for_the_names_that_end_in_it():
    vocabulary = Vocabulary("(things): kitchen island, !hot dog, table, coffee table")
    assert vocabulary.kin("islands").narrower == [vocabulary.index("kitchen island")]
    assert vocabulary.kin("dog").narrower == vocabulary.kin("dining table").narrower == []


def test_parts_come_from_a_crop_of_their_owner_in_the_frames_coordinates():
    seen = []

    def detector(pixels):
        seen.append(pixels.shape)
        part, whole, cut = [0.4, 0.4, 0.6, 0.6], [0.1, 0.1, 0.9, 0.9], [0, 0.3, 0.5, 0.5]
        return OpenProposals(torch.tensor([part, whole, cut]), torch.zeros(3, 2), torch.zeros(3))

    frame, owner = np.zeros((400, 400, 3), np.uint8), torch.tensor([0.5, 0.25, 0.75, 0.5])
    regions = Regions(Detections(owner[None], torch.ones(1, 1)), detector(frame))
    view = View(frame, regions)
    for _ in range(2):
        [box] = view.within(owner, detector).regions.boxes.tolist()
        assert box == pytest.approx([0.595, 0.345, 0.655, 0.405])
    assert [shape[0] for shape in seen] == [400, pytest.approx(120, abs=2)]


def test_a_label_contests_its_can_but_a_neighbour_does_not():
    can, label, neighbour = [0.1, 0.1, 0.3, 0.5], [0.12, 0.2, 0.28, 0.4], [0.5, 0.1, 0.7, 0.5]
    rivals = Rivals(
        torch.tensor([can, label, neighbour]), torch.eye(3), torch.eye(3), {"size": torch.ones(3)}
    )
    clues = rivals.clues(torch.tensor([2.0, 2.5, 2.0]))
    assert (clues["contested"] > 0.5).tolist() == [True, True, False]
    assert (clues["is_part"] > 0.5).tolist() == [False, True, False]
    assert (clues["holds_one"] > 0.5).tolist() == [True, False, False]


def test_print_is_read_and_matched_loosely():
    label = np.full((120, 160, 3), 230, np.uint8)
    cv2.putText(label, "LENTILS", (6, 50), cv2.FONT_HERSHEY_DUPLEX, 1.1, (120, 0, 0), 2)
    cv2.putText(label, "in water", (30, 95), cv2.FONT_HERSHEY_DUPLEX, 0.6, (0, 0, 0), 1)
    reader = PrintReader()
    assert reader(label)[0] == "lentils"
    assert reader(np.zeros((300, 3, 3), np.uint8)) == []
    assert likeness("lentil", ["lentils"]) == 1 > likeness("lentil", ["entil"]) > 0.5
    assert likeness("beans", ["lentils"]) == likeness("ham", ["shampoo"]) == 0
