"""One frame as the namer works on it: its regions, and what is printed on them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field

import numpy as np
import torch

from sesame_ros.models.regions.appearance import crop
from sesame_ros.models.regions.boxes import box_iou
from sesame_ros.models.regions.detectors import OpenDetector, OpenProposals
from sesame_ros.models.regions.encoders import Regions

TILE = 0.58  # of the frame's sides, so that four overlap
TILES = torch.tensor([[x, y, x + TILE, y + TILE] for y in (0, 1 - TILE) for x in (0, 1 - TILE)])


@dataclass
class View:
    """Boxes are x0, y0, x1, y1 as fractions of the frame."""

    image: np.ndarray  # (height, width, 3) uint8 RGB
    regions: Regions
    whole: torch.Tensor  # (d,) the appearance of the entire frame
    prints: MutableMapping[int, list[str]] = field(default_factory=dict)
    details: dict[int, torch.Tensor] = field(default_factory=dict)  # for taught objects
    _zooms: dict[int, View] = field(default_factory=dict)

    def at(self, regions: list[int]) -> torch.Tensor:
        """(regions, proposals) bool: the open detector's boxes that are each region's."""
        overlap = box_iou(self.regions.boxes[regions], self.regions.proposals.boxes)
        return overlap >= overlap.amax(1, keepdim=True).clamp(max=0.6)

    def pixels(self, regions: list[int]) -> torch.Tensor:
        """(regions, 2) width and height."""
        boxes = self.regions.boxes[regions]
        return (boxes[:, 2:] - boxes[:, :2]) * torch.tensor(self.image.shape[1::-1])

    def zoomed(self, box: torch.Tensor, detector: OpenDetector) -> View:
        """This view, plus the small things of the tile round `box`. Regions keep their numbers."""
        tile = int(((TILES[:, :2] + TILES[:, 2:]) - (box[:2] + box[2:])).norm(dim=1).argmin())
        if tile not in self._zooms:
            window, old = TILES[tile], self.regions.proposals
            new = detector(crop(self.image, window))
            # A box that the tile's inner edge cuts is a piece of something, not a small thing.
            inner = (window > 0.01) & (window < 0.99)
            kept = ~(((new.boxes < 0.015) | (new.boxes > 0.985)) & inner).any(1)
            proposals = OpenProposals(
                torch.cat([old.boxes, new.boxes[kept] * TILE + window[:2].repeat(2)]),
                torch.cat([old.weights, new.weights[kept]]),
                torch.cat([old.bias, new.bias[kept]]),
            )
            regions = Regions(self.regions.detections, proposals, ChainMap({}, self.regions.looks))
            self._zooms[tile] = View(self.image, regions, self.whole, ChainMap({}, self.prints))
        return self._zooms[tile]
