"""A view in which the grounder can choose only among given regions, and so pays for few crops."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch

from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import box_iou
from sesame_ros.models.regions.detectors import Detections, OpenDetector
from sesame_ros.models.regions.encoders import Regions


@dataclass
class _FewRegions(Regions):
    """Every proposal still counts as a clue, but stands for the nearest of `allowed`."""

    allowed: list[int] = field(default_factory=list)

    def snapped(self, proposal: int) -> int:
        overlap = box_iou(self.proposals.boxes[[proposal]], self.boxes[self.allowed])
        return self.allowed[int(overlap.argmax())]  # the first, if it touches none


class _OneLook(View):
    def zoomed(self, box: torch.Tensor, detector: OpenDetector) -> View:
        return self  # other keyframes give the second look


def focused(view: View, regions: list[int]) -> View:
    """`regions` are `view`'s, the main one first. The result numbers them anew."""
    found = view.regions.detections
    kept = [each for each in regions if each < len(found.boxes)]
    dropped = len(found.boxes) - len(kept)
    few = _FewRegions(
        Detections(found.boxes[kept], found.classes[kept]),
        view.regions.proposals,
        allowed=[kept.index(each) if each in kept else each - dropped for each in regions],
    )
    return _OneLook(view.image, few)
