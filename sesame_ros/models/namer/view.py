"""One frame as the namer works on it: its regions, and what is printed on them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, MutableMapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from sesame_ros.models.namer.layout import covered
from sesame_ros.models.regions.appearance import crop
from sesame_ros.models.regions.boxes import box_area, box_iou
from sesame_ros.models.regions.detectors import OpenDetector, OpenProposals
from sesame_ros.models.regions.encoders import Regions

TILE = 0.58  # of the frame's sides, so that four overlap
TILES = torch.tensor([[x, y, x + TILE, y + TILE] for y in (0, 1 - TILE) for x in (0, 1 - TILE)])
_WORTH_A_CROP = 0.6  # of the frame's area: a larger owner was already seen about as closely
_LARGEST_PART = 0.55  # of its owner's area


@dataclass
class View:
    """Boxes are x0, y0, x1, y1 as fractions of the frame."""

    image: np.ndarray  # (height, width, 3) uint8 RGB
    regions: Regions
    prints: MutableMapping[int, list[str]] = field(default_factory=dict)
    details: dict[int, torch.Tensor] = field(default_factory=dict)  # for taught objects
    _zooms: dict[Hashable, View] = field(default_factory=dict)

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
            proposals = self.regions.proposals.joined(self._proposals_in(TILES[tile], detector))
            regions = Regions(self.regions.detections, proposals, ChainMap({}, self.regions.looks))
            self._zooms[tile] = View(self.image, regions, ChainMap({}, self.prints))
        return self._zooms[tile]

    def within(self, owner: torch.Tensor, detector: OpenDetector) -> View | None:
        """A view whose only regions are parts of the box `owner`; None if it has none."""
        key = tuple(owner.tolist())
        if key not in self._zooms:
            window, proposals = self._window_round(owner), self.regions.proposals
            if box_area(window) < _WORTH_A_CROP:
                proposals = self._proposals_in(window, detector)
            is_inside = covered(proposals.boxes, owner[None])[:, 0] > 0.75
            is_part = is_inside & (box_area(proposals.boxes) < _LARGEST_PART * box_area(owner))
            regions = Regions(self.regions.detections.none(), proposals.only(is_part))
            self._zooms[key] = View(self.image, regions)
        return self._zooms[key] if len(self._zooms[key].regions.boxes) else None

    def _window_round(self, box: torch.Tensor) -> torch.Tensor:
        """With a margin, and widened so that the detector's square does not distort it much."""
        size = torch.tensor(self.image.shape[1::-1])
        sides = 1.2 * (box[2:] - box[:2]) * size
        half, centre = sides.clamp(min=0.7 * float(sides.max())) / size / 2, (box[:2] + box[2:]) / 2
        return torch.cat([centre - half, centre + half]).clamp(0, 1)

    def _proposals_in(self, window: torch.Tensor, detector: OpenDetector) -> OpenProposals:
        """From a pass over the window alone, with boxes as fractions of the whole frame."""
        new = detector(crop(self.image, window))
        # A box that the window's inner edge cuts is a piece of something, not a small thing.
        inner = (window > 0.01) & (window < 0.99)
        new = new.only(~(((new.boxes < 0.015) | (new.boxes > 0.985)) & inner).any(1))
        boxes = new.boxes * (window[2:] - window[:2]).repeat(2) + window[:2].repeat(2)
        return replace(new, boxes=boxes)
