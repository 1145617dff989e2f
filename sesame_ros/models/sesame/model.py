"""SESAME: an LMM that writes [SEG], a projection of the state that predicts it, and SAM."""

from __future__ import annotations

import torch
from torch import nn

from sesame_ros.models.lmm.model import Lmm
from sesame_ros.models.sam.model import Sam, SamImage
from sesame_ros.models.sesame.projections import BoxProjection, TokenProjection


class Sesame(nn.Module):
    def __init__(self, lmm: Lmm, projection: TokenProjection | BoxProjection, sam: Sam) -> None:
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
        boxes = self.projection.choose(*self.projection(seg_states, image_states))
        return self.sam.box_prompts(image, boxes)
