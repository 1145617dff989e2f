"""Nouns outside the detector's classes, such as "stapler".

The matcher learned from objects of those classes, so it doubts the rest and prefers whatever the
detector boxed. Two small logistic models, fitted on everyday things, give a second opinion.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from sesame_ros.models.matcher.evidence import LIKENESS, Evidence
from sesame_ros.models.regions.boxes import box_iou
from sesame_ros.models.regions.encoders import RegionEncoders, Regions

_ALIKE = 0.85  # cosine of two proposals


def caption(noun: str) -> str:
    """The open detector was trained on such sentences, and knows a rare noun better in one."""
    return f"a photo of a {noun}"


def _own_proposals(
    encoders: RegionEncoders, frame: Regions, noun: str, boxes: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The open detector's best logit for the noun at each box, and that proposal's index."""
    logits = frame.proposals.logits(encoders.open_text([caption(noun)])).clamp(min=-12)
    overlap = box_iou(boxes, frame.proposals.boxes)
    same = overlap >= overlap.amax(1, keepdim=True).clamp(max=0.6)
    return logits.where(same, -torch.inf).max(1)


def look_alike(
    encoders: RegionEncoders, frame: Regions, noun: str, boxes: torch.Tensor
) -> torch.Tensor:
    """(boxes, boxes) bool. A distant jar scores low for the word, but is like the near jar."""
    own = _own_proposals(encoders, frame, noun, boxes)[1]
    looks = normalize(frame.proposals.weights[own].float(), dim=1)
    return looks @ looks.T > _ALIKE


def noun_scores(
    encoders: RegionEncoders, frame: Regions, noun: str, evidence: Evidence
) -> torch.Tensor:
    """(regions, 3): the open detector's logit, and the crop's likeness by two yardsticks."""
    here = _own_proposals(encoders, frame, noun, evidence.boxes)[0]
    return torch.cat([here[:, None], evidence.whole[:, 0, LIKENESS]], 1)


@dataclass(frozen=True)
class NounJudge:
    """Weights, then a shift."""

    region: list[float]  # of `noun_scores`
    presence: list[float]  # of the best region's logit, and the matcher's for the bare noun

    def fit(self, scores: torch.Tensor) -> torch.Tensor:
        return scores @ torch.tensor(self.region[:-1]) + self.region[-1]

    def is_there(self, fit: torch.Tensor, matcher_presence: torch.Tensor) -> torch.Tensor:
        best, matcher, shift = self.presence
        return best * fit.max() + matcher * matcher_presence + shift
