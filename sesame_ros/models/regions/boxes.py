"""Arithmetic on boxes, (n, 4) as x0, y0, x1, y1.

torchvision has all this, but importing it loads PyTorch's compiler, which takes over a second.
"""

from __future__ import annotations

import torch


def box_area(boxes: torch.Tensor) -> torch.Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def common_area(boxes: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """(boxes, others)."""
    low = boxes[:, None, :2].maximum(others[:, :2])
    high = boxes[:, None, 2:].minimum(others[:, 2:])
    return (high - low).clamp(min=0).prod(2)


def box_iou(boxes: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """(boxes, others)."""
    common = common_area(boxes, others)
    return common / (box_area(boxes)[:, None] + box_area(others) - common)


def distinct(boxes: torch.Tensor, scores: torch.Tensor, iou: float, most: int) -> list[int]:
    """The best boxes in turn, less those that overlap a better one by more than `iou`."""
    left, kept = scores.argsort(descending=True, stable=True), list[int]()
    while len(left) and len(kept) < most:
        best, left = left[:1], left[1:]
        kept.append(int(best))
        left = left[~(box_iou(boxes[best], boxes[left])[0] > iou)]
    return kept
