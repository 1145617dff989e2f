"""A noun's candidate regions against each other: which boxes are each one whole thing of its kind.

A label, a group or a neighbour can look as much like the noun as the thing does.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from sesame_ros.models.namer.clues import Clues
from sesame_ros.models.namer.layout import covered, shared
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import box_iou

_OWN = (
    "size elongation boxed boxed_beyond_others share_of_names detected detected_as_wider "
    "is_detectable"
).split()


@dataclass
class Rivals:
    boxes: torch.Tensor  # (regions, 4)
    boxed_alike: torch.Tensor  # (regions, regions) cosines, by the open detector
    looks_alike: torch.Tensor  # (regions, regions) cosines of their crops
    own: Clues  # what each has for itself

    @classmethod
    def of(cls, view: View, regions: list[int], clues: Clues) -> Rivals:
        boxes, proposals = view.regions.boxes[regions], view.regions.proposals
        patches = normalize(proposals.weights[box_iou(boxes, proposals.boxes).argmax(1)].float())
        crops = torch.stack([view.regions.looks[region][0] for region in regions]).float()
        return cls(
            boxes, patches @ patches.T, crops @ crops.T, {name: clues[name] for name in _OWN}
        )

    def clues(self, logits: torch.Tensor) -> Clues:
        """`logits` (regions,) are the noun scorer's."""
        best, inside = int(logits.argmax()), covered(self.boxes, self.boxes)
        is_best, overlap = torch.arange(len(logits)) == best, shared(self.boxes)
        is_part = (inside > 0.8) & (inside.T < 0.7)  # the row's region, of the column's
        as_likely = (logits - logits[:, None] + 2).sigmoid().fill_diagonal_(0)  # the column's
        contested = ((overlap > 0.7) * as_likely).amax(1)
        return {
            "logit": logits,
            "best_logit": logits[best],
            "is_best": is_best,
            "share": logits.log_softmax(0),
            "boxed_alike": self.boxed_alike[best],
            "looks_alike": self.looks_alike[best],
            "size_beyond_best": self.own["size"] - self.own["size"][best],
            "overlap": overlap[best],
            "is_part": (is_part * as_likely).amax(1),
            "holds_one": (is_part.T * as_likely).amax(1),
            "contested": contested,
            "best_contested": is_best * (contested - 0.4),
            **self.own,
        }
