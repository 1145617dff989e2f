"""SESAME: an LMM that writes [SEG], a projection of the state that predicts it, and SAM."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import nn

from sesame_ros.models.lmm.model import Lmm
from sesame_ros.models.sam.model import Sam, SamImage
from sesame_ros.models.sam2.drawer import Sam2Drawer
from sesame_ros.models.sesame.projections import BoxProjection, TokenProjection


class Sesame(nn.Module):
    """SAM 2 only draws boxes, and is never trained, so it cannot follow a token projection."""

    def __init__(
        self, lmm: Lmm, projection: TokenProjection | BoxProjection, sam: Sam | Sam2Drawer
    ) -> None:
        super().__init__()
        self.lmm, self.projection, self.sam = lmm, projection, sam

    def prompts(
        self, seg_states: torch.Tensor, image_states: torch.Tensor, image: SamImage
    ) -> torch.Tensor:
        """SAM's sparse prompts (n, tokens, 256).

        `seg_states` (n, width) are the states *before* each [SEG], the ones that predict it.
        `image_states` (image tokens, 2, width) are those tokens going into and out of the LMM.
        """
        if isinstance(self.projection, TokenProjection):
            return self.projection(seg_states)
        assert isinstance(self.sam, Sam)
        boxes = self.projection.choose(*self.projection(seg_states, image_states))
        return self.sam.box_prompts(image, boxes)

    def masks(
        self, seg_states: torch.Tensor, image_states: torch.Tensor, encoded: Any
    ) -> list[np.ndarray]:
        """One for each state, from it alone. `encoded` is what `sam.encode` gave."""
        if isinstance(self.sam, Sam):
            return self.sam.masks(encoded, self.prompts(seg_states, image_states, encoded))
        assert isinstance(self.projection, BoxProjection)
        boxes = self.projection.choose(*self.projection(seg_states, image_states))
        return [self.sam.draw(encoded, box) for box in boxes.tolist()]
