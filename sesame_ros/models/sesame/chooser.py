"""Which of a frame's candidate boxes a [SEG] means."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from sesame_ros.models.regions.boxes import box_area
from sesame_ros.models.sesame.cues import PLACES, Cues
from sesame_ros.models.sesame.projections import BoxProjection

_MAPS, _HIDDEN = 4, 32
_SHAPE, _RELATIONS = 11, 8  # how many numbers `_shape` and `_relations` give


@dataclass
class Candidates:
    """Boxes round whatever is in a frame. They carry no class: the words are the LMM's to judge."""

    boxes: torch.Tensor  # (k, 4) corners, as fractions of the frame
    sureness: torch.Tensor  # (k,) from 0 to 1: that the box fits some object


def intersections(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """(n, 4) and (m, 4) corners -> (n, m) areas."""
    far, near = one[:, None, 2:].minimum(other[:, 2:]), one[:, None, :2].maximum(other[:, :2])
    return (far - near).clamp(min=0).prod(2)


def nesting(boxes: torch.Tensor) -> torch.Tensor:
    """(k, k): the share of the smaller of two boxes that lies in the other."""
    areas = box_area(boxes).clamp(min=1e-6)
    return intersections(boxes, boxes) / areas[:, None].minimum(areas)


def _shape(boxes: torch.Tensor) -> torch.Tensor:
    """(k, _SHAPE): where each box is, and how large, in numbers of about one."""
    sides = (boxes[:, 2:] - boxes[:, :2]).clamp(min=0.01)
    middle = 2 * (boxes[:, :2] + boxes[:, 2:]) - 2
    size = sides.prod(1, keepdim=True).log() / 2 + 1.3
    return torch.cat([3 * boxes - 1.5, middle, middle.abs() - 0.8, 3 * sides - 1.2, size], 1)


def _relations(boxes: torch.Tensor, chances: torch.Tensor) -> torch.Tensor:
    """(n, k, _RELATIONS): how likely it is that the thing is rather another box: one further left,
    further right, higher, lower, and so on. That is what "the left one" rules out."""
    middle = (boxes[:, :2] + boxes[:, 2:]) / 2
    measures = torch.cat([middle, boxes[:, 3:], box_area(boxes)[:, None].sqrt()], 1)
    leads = ((measures[:, None] - measures) / 0.03).sigmoid()
    leads = torch.cat([leads, 1 - leads], 2) * (1 - nesting(boxes).square())[..., None]
    return 3 * torch.einsum("nj,ijr->nir", chances, leads)


class Chooser(nn.Module):
    """It leans on the LMM's attention, which pretraining has already taught to find what is named.

    So a hundred photos are enough: it learns mostly which heads to believe.
    """

    def __init__(self, glances: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.3)
        self.maps = nn.Linear(glances, _MAPS, bias=False)
        self.fit = nn.Sequential(
            nn.Linear(3 * _MAPS + _SHAPE + 1, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 1)
        )
        self.places = nn.Linear(len(PLACES), _SHAPE + _RELATIONS, bias=False)
        nn.init.zeros_(self.places.weight)

    def forward(self, cues: Cues, candidates: Candidates) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits (n, k) of the candidates, and (n, image tokens) of where the object is."""
        boxes, (count, glances, cells) = candidates.boxes, cues.gaze.shape
        believed = self.dropout(boxes.new_ones(count, glances, 1))
        maps = self.maps((((cues.gaze.float() * cells).sqrt() - 1) * believed).transpose(1, 2))
        shape = _shape(boxes).expand(count, -1, -1)
        sureness = candidates.sureness[:, None].expand(count, -1, -1)
        clues = torch.cat([*self._pooled(maps, boxes), shape, 3 * sureness - 2], 2)
        logits = self.fit(clues)[..., 0]
        where = torch.cat([shape, _relations(boxes, logits.softmax(1))], 2)
        return logits + (where * self.places(cues.places)[:, None]).sum(2), maps[..., 0]

    @staticmethod
    def _pooled(maps: torch.Tensor, boxes: torch.Tensor) -> list[torch.Tensor]:
        """(n, cells, maps) -> three of (n, k, maps): over a box, at its centre, and its share."""
        cells, near, far = maps.shape[1], boxes[:, None, :2], boxes[:, None, 2:]
        offsets = BoxProjection.centres(cells).to(boxes.device) - (near + far) / 2
        central = (-10 * (offsets / (far - near).clamp(min=0.15)).square().sum(2)).softmax(1)
        inside = coverage(boxes, cells)
        return [
            functional.normalize(inside, p=1, dim=1) @ maps,
            central @ maps,
            (inside @ maps.softmax(1) + 0.02).log() + 1.5,
        ]


def coverage(boxes: torch.Tensor, cells: int) -> torch.Tensor:
    """(k, cells): the share of each cell of a square grid that each box covers."""
    middle, half = BoxProjection.centres(cells).to(boxes.device), 0.5 / math.sqrt(cells)
    return intersections(boxes, torch.cat([middle - half, middle + half], 1)) * cells
