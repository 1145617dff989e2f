"""Finer pointing: a [SEG] chooses among a detector's boxes, by where the LMM's heads looked."""

from __future__ import annotations

import numpy as np
import torch

from sesame_ros.models.lmm.model import Lmm
from sesame_ros.models.regions.boxes import box_iou
from sesame_ros.models.regions.detectors import Detector
from sesame_ros.models.sesame.chooser import Candidates, Chooser, nesting
from sesame_ros.models.sesame.cues import GLANCES, Cues
from sesame_ros.models.sesame.projections import BoxProjection

DETECTOR_SIZE = 480
_VOTE = 0.5  # the weight of the box projection's opinion
_SAME_OBJECT = 0.6  # the share of one box that lies in another
_OVERLOOKED = 0.2  # the best IoU with a candidate, of a thing that the detector has missed
_OWN_SURENESS = 0.5
Objects = list[tuple[list[float], float]]  # corners, and a chance as a share of the first one's


class ChoiceProjection(BoxProjection):
    """It is a box projection too. That part trains jointly with the LMM, and has a vote."""

    def __init__(self, lmm: Lmm, detector: Detector) -> None:
        super().__init__(lmm.head.in_features)
        config, self.detector = lmm.decoder.config, detector
        self.chooser = Chooser(GLANCES * config.num_hidden_layers * config.num_attention_heads)

    def candidates(self, image: np.ndarray) -> Candidates:
        found, device = self.detector(image), self.out.weight.device
        return Candidates(found.boxes.to(device), found.classes.amax(1).to(device))

    def objects(
        self, cues: Cues, candidates: Candidates, image_states: torch.Tensor, least: float
    ) -> Objects:
        """The `likely_objects` of one [SEG]. Its own box is a candidate where there is no other."""
        logits, boxes = self(cues.states, image_states)
        if not (box_iou(own := self.choose(logits, boxes), candidates.boxes) > _OVERLOOKED).any():
            sureness = torch.cat([candidates.sureness, own.new_tensor([_OWN_SURENESS])])
            candidates = Candidates(torch.cat([candidates.boxes, own]), sureness)
        votes = logits[0].softmax(0) @ box_iou(boxes[0], candidates.boxes).square()
        scores = self.chooser(cues, candidates)[0][0] + _VOTE * (votes + 0.01).log()
        return likely_objects(scores.softmax(0), candidates.boxes, least)


def likely_objects(chances: torch.Tensor, boxes: torch.Tensor, least: float) -> Objects:
    """The likeliest object's box, then those of others that are at least `least` times as likely.

    Boxes round one object pool their chances.
    """
    overlaps, same = box_iou(boxes, boxes).nan_to_num(), nesting(boxes) > _SAME_OBJECT
    objects: Objects = []
    while (chances > 0).any():
        best = int((overlaps.square() @ chances).where(chances > 0, -1).argmax())
        same[best, best] = True  # even if it has no area
        objects.append((boxes[best].tolist(), float(chances @ overlaps[best].sqrt()) + 1e-9))
        chances = chances * ~same[best]
    ratios = [(box, min(chance / objects[0][1], 1.0)) for box, chance in objects]
    return sorted((each for each in ratios if each[1] >= least), key=lambda each: -each[1])
