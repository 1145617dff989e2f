"""Where a part is looked for, and what a shortened name stands for."""

import numpy as np
import pytest
import torch

from sesame_ros.language.vocabulary import Vocabulary
from sesame_ros.models.namer.view import View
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
    view = View(frame, regions, torch.zeros(2))
    for _ in range(2):
        [box] = view.within(owner, detector).regions.boxes.tolist()
        assert box == pytest.approx([0.595, 0.345, 0.655, 0.405])
    assert [shape[0] for shape in seen] == [400, pytest.approx(120, abs=2)]
