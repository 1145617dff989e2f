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


@dataclass
class Rivals:
    boxes: torch.Tensor  # (regions, 4)
    boxed_alike: torch.Tensor  # (regions, regions) cosines, by the open detector
    looks_alike: torch.Tensor  # (regions, regions) cosines of their crops
    own_clues: Clues  # for each being the noun

    @classmethod
    def of(cls, view: View, regions: list[int], clues: Clues) -> Rivals:
        boxes, proposals = view.regions.boxes[regions], view.regions.proposals
        patches = normalize(proposals.weights[box_iou(boxes, proposals.boxes).argmax(1)].float())
        crops = torch.stack([view.regions.looks[region][0] for region in regions]).float()
        return cls(boxes, patches @ patches.T, crops @ crops.T, clues)

    def clues(self, logits: torch.Tensor) -> Clues:
        """`logits` (regions,) are the noun scorer's."""
        best, sizes = int(logits.argmax()), self.own_clues["size"]
        inside = covered(self.boxes, self.boxes)
        is_part = (inside > 0.8) & (inside.T < 0.7)  # the row's region, of the column's
        as_likely = (logits - logits[:, None] + 2).sigmoid()  # the column's, as the row's
        within, held = (is_part * as_likely).amax(1), is_part.T * as_likely
        return self.own_clues | {
            "logit": logits,
            "best_logit": logits[best],
            "is_best": torch.arange(len(logits)) == best,
            "share": logits.log_softmax(0),
            "boxed_alike": self.boxed_alike[best],
            "looks_alike": self.looks_alike[best],
            "size_beyond_best": sizes - sizes[best],
            "size_apart": (sizes - sizes[best]).abs(),
            "overlap": shared(self.boxes)[best],
            "is_part": within,
            "is_part_of_package": within * self.own_clues["is_printed"],
            "holds_one": held.amax(1),
            "holds_more": held.sum(1) - held.amax(1),
            "holds_the_best": is_part[best],
        }
