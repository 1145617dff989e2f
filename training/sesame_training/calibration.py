"""Logistic regression, to turn scores into probabilities on held-out photos."""

from __future__ import annotations

import torch
from torch.nn import functional


def fit_logistic(scores: torch.Tensor, truth: torch.Tensor) -> list[float]:
    """(n, k) scores and (n,) labels -> k weights, then the shift."""
    inputs = functional.pad(scores.float(), (0, 1), value=1.0)
    weights = torch.zeros(inputs.shape[1])
    ridge = 0.1 * torch.eye(len(weights))  # keeps it finite where the classes separate
    for _ in range(25):
        chance = (inputs @ weights).sigmoid()
        curvature = inputs.T @ (inputs * (chance * (1 - chance))[:, None]) + ridge
        weights -= torch.linalg.solve(
            curvature, inputs.T @ (chance - truth.float()) + ridge @ weights
        )
    return [round(weight, 4) for weight in weights.tolist()]
