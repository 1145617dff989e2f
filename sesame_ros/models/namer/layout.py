"""How boxes stand to the frame and to each other. Boxes are x0, y0, x1, y1 as fractions."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from sesame_ros.models.regions.boxes import box_area, common_area

_RANKS = {"second": 1, "third": 2}


def covered(boxes: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """(boxes, others): the share of each box that lies in each of the others."""
    return common_area(boxes, others) / box_area(boxes).clamp(min=1e-6)[:, None]


def shared(boxes: torch.Tensor) -> torch.Tensor:
    """(boxes, boxes): overlap as a share of the smaller, so a part is no second thing."""
    inside = covered(boxes, boxes)
    return inside.maximum(inside.T)


def misplacement(boxes: torch.Tensor, peers: torch.Tensor, places: Sequence[str]) -> torch.Tensor:
    """(boxes,): by how many peers each is out of the place that the words give. 0 is in place.

    `peers` (boxes,) weighs each box as one of the things spoken of: "left" is left of those.
    """
    across, down = ((boxes[:, axis] + boxes[:, axis + 2]) / 2 for axis in (0, 1))
    size, foot = box_area(boxes).sqrt(), boxes[:, 3]
    towards = {
        "left": -across, "right": across, "top": -down, "bottom": down,
        "front": foot, "back": -foot, "big": size, "small": -size,
    }  # fmt: skip
    counted = peers * (shared(boxes) < 0.7)

    def ahead(place: str) -> torch.Tensor:
        return (counted * (100 * (towards[place] - towards[place][:, None])).sigmoid()).sum(1)

    rank = max((_RANKS.get(place, 0) for place in places), default=0)
    sides = [place for place in dict.fromkeys(places) if place in towards] or ["left"] * bool(rank)
    misses = [(ahead(place) - rank).abs() for place in sides]
    if "middle" in places:
        misses.append((ahead("left") - ahead("right")).abs() / 2 + (across - 0.5).abs())
    return torch.stack(misses).mean(0) if misses else torch.zeros(len(boxes))


def related(boxes: torch.Tensor, relation: str, anchors: torch.Tensor) -> torch.Tensor:
    """(boxes, anchors) from 0 to 1: how well "box RELATION anchor" holds in the picture's plane."""
    one, other = boxes[:, None], anchors[None]
    sizes, other_sizes = one[..., 2:] - one[..., :2], other[..., 2:] - other[..., :2]
    offset = (one[..., :2] + one[..., 2:] - other[..., :2] - other[..., 2:]) / 2
    gaps = (offset.abs() - (sizes + other_sizes) / 2).clamp(min=0)
    reach = sizes.amax(2).minimum(other_sizes.amax(2)) + 0.03
    touching, in_line = (-4 * gaps.norm(dim=2) / reach).exp(), (-4 * gaps[..., 0] / reach).exp()
    near = (-gaps.norm(dim=2) / reach).exp() * (1 - 0.3 * offset.norm(dim=2))
    rightwards, downwards = (6 * offset / (sizes + other_sizes + 1e-3)).sigmoid().unbind(2)
    nearer = (40 * (one[..., 3] - other[..., 3])).sigmoid()
    inside, holds = covered(boxes, anchors), covered(anchors, boxes).T
    scores = {
        "near": near,
        "far": (1.5 * offset.norm(dim=2)).clamp(max=1),
        "left": (1 - rightwards) * (0.7 + 0.3 * near),
        "right": rightwards * (0.7 + 0.3 * near),
        "front": nearer * in_line.sqrt(),
        "behind": (1 - nearer) * in_line.sqrt(),
        "above": (1 - downwards) * in_line,
        "under": downwards * in_line,
        "on": inside.maximum(touching * (1 - downwards)),
        "in": inside.maximum(holds),  # "the pen in the cup", and "the man in the hat"
        "with": holds.maximum(0.7 * touching),
    }
    is_itself = inside.minimum(holds) > 0.8
    return scores.get(relation, near).where(~is_itself, 0)
