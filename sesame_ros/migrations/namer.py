"""`namer.json` and its tensors. The first namers had no outline scorer."""

from __future__ import annotations

from typing import Any

import torch

Tensors = dict[str, torch.Tensor]


def upgrade(manifest: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """Adds one that ranks boxes by the noun's own logit, and so leaves the best box the best."""
    if "outline" in manifest["scorers"]:
        return manifest, tensors
    scorers = manifest["scorers"] | {"outline": {"clues": "logit", "hidden": 0}}
    outline = {
        "outline.mean": torch.zeros(1),
        "outline.spread": torch.tensor([1024.0]),  # so that no logit is clamped
        "outline.linear.weight": torch.ones(1, 1),
        "outline.linear.bias": torch.zeros(1),
        "outline.inner": torch.zeros(2, 0),
        "outline.outer": torch.zeros(0),
    }
    return manifest | {"scorers": scorers}, tensors | outline
