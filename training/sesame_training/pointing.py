"""What the box projection is taught: the box of a [SEG], and the loss for missing it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss, masks_to_boxes

from sesame_ros.errors import DataError
from sesame_ros.models.sesame.projections import BoxProjection
from sesame_ros.vision.images import read_header
from sesame_training.sources import Exchange


def corners_in(photo: Path, boxes: Sequence[Sequence[float]]) -> torch.Tensor:
    """x, y, width, height in pixels -> (n, 4) corners, as fractions of the photo."""
    width, height, _ = read_header(photo)
    corners = torch.tensor([[x, y, x + w, y + h] for x, y, w, h in boxes])
    return (corners / torch.tensor([width, height] * 2)).float().clamp(0, 1)


class Truth:
    """`mask` is None where there is only a box, and `corners` where the mask is empty."""

    def __init__(self, photo: Path, exchange: Exchange) -> None:
        width, height, _ = read_header(photo)
        self.mask: torch.Tensor | None = None
        self.ignore: np.ndarray | None = None
        x, y, w, h = exchange.box or (0, 0, 0, 0)
        pixels = torch.tensor([[x, y, x + w, y + h]])
        if exchange.shape:
            mask, self.ignore = exchange.shape.draw(height, width)
            if mask.shape != (height, width):
                raise DataError(f"a mask of {photo} is not the size of the photo")
            self.mask = torch.from_numpy(mask)
        self.corners: torch.Tensor | None = None  # (1, 4), as fractions of the photo
        if self.mask is None or self.mask.any():
            pixels = pixels if self.mask is None else masks_to_boxes(self.mask[None])
            self.corners = pixels / torch.tensor([width, height] * 2)


def point_at(
    projection: BoxProjection, states: torch.Tensor, image_states: torch.Tensor, truth: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Losses (n,), and boxes (n, 4) as the right cells see them: a box of the wrong object would
    teach SAM's decoder to ignore its prompt."""
    logits, boxes = projection(states, image_states)
    centres, truth = projection.centres(logits.shape[1]).to(boxes.device), truth[:, None]
    near, far = truth[..., :2], truth[..., 2:]
    offsets = (centres - (near + far) / 2) / (far - near).clamp(min=0.05)
    target = (-10 * offsets.square().sum(2)).softmax(1)
    error = 2 * (boxes - truth).abs().sum(2) + generalized_box_iou_loss(
        boxes, truth.expand_as(boxes)
    )
    surprise = functional.kl_div(logits.log_softmax(1), target, reduction="none")
    return (surprise + target * error).sum(1), (target[..., None] * boxes).sum(1)
