"""From the state that predicts [SEG] to a prompt for SAM's decoder."""

from __future__ import annotations

import math

import torch
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.models.sam.model import PROMPT_WIDTH


class TokenProjection(nn.Module):
    """The paper's: one learned sparse token. It needs many masks to learn from."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, PROMPT_WIDTH)
        )

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        """(n, width) -> (n, 1, 256)."""
        return self.layers(states.float())[:, None]


class BoxProjection(nn.Module):
    """Points at one of the LMM's image tokens, each of which predicts the box of its object.

    SAM already knows what a box means, so this learns from few masks, and from bare boxes.
    """

    def __init__(self, width: int, hidden: int = 128) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.cells = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * width + 4, hidden))
        self.context = nn.Conv2d(hidden, hidden, 3, padding=1)
        self.words = nn.Linear(width, 2 * hidden + 4)
        self.mix = nn.Sequential(nn.GELU(), nn.Conv2d(hidden, hidden, 3, padding=1), nn.GELU())
        self.out = nn.Conv2d(hidden, 5, 1)

    @staticmethod
    def centres(count: int) -> torch.Tensor:
        """(count, 2) x and y of each image token, as fractions of the frame."""
        side = math.isqrt(count)
        if side * side != count:
            raise SesameError(f"the box projection needs a square grid, not {count} image tokens")
        steps = (torch.arange(side) + 0.5) / side
        return torch.cartesian_prod(steps, steps).flip(1)

    def forward(
        self, states: torch.Tensor, image_states: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """(n, width) and (cells, 2, width) -> logits (n, cells) and boxes (n, cells, 4)."""
        centres = self.centres(len(image_states)).to(states.device)
        place = torch.cat([4 * centres - 2, (4 * centres - 2).square()], 1)
        cells = self.cells(torch.cat([self.norm(image_states.float()).flatten(1), place], 1))
        grid = cells.T.unflatten(1, (math.isqrt(len(cells)), -1))[None]
        grid = grid + self.context(nn.functional.gelu(grid))
        words = self.words(self.norm(states.float()))
        gain, shift = words[:, 4:, None, None].chunk(2, 1)
        output = self.out(self.mix(grid * (1 + gain) + shift)).flatten(2).transpose(1, 2).float()
        reach = output[..., 1:].sub(1).sigmoid()
        boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
        return output[..., 0] + (words[:, :4] @ place.T).float(), boxes

    @staticmethod
    def choose(logits: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
        """(n, 4): the mean box of the cells that agree with the best cell about the object."""
        best = boxes[torch.arange(len(boxes)), logits.argmax(1)][:, None]
        weights = (logits - 4 * (boxes - best).abs().sum(-1)).softmax(1).detach()
        return (weights[..., None] * boxes).sum(1).clamp(0, 1)
