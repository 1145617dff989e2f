"""How boxes overlap. Boxes are x0, y0, x1, y1 as fractions."""

from __future__ import annotations

import torch

from sesame_ros.models.regions.boxes import box_area, common_area


def covered(boxes: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """(boxes, others): the share of each box that lies in each of the others."""
    return common_area(boxes, others) / box_area(boxes).clamp(min=1e-6)[:, None]


def shared(boxes: torch.Tensor) -> torch.Tensor:
    """(boxes, boxes): overlap as a share of the smaller, so a part is no second thing."""
    inside = covered(boxes, boxes)
    return inside.maximum(inside.T)
