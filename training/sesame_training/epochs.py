"""The loop that fits a small head alone, on what the frozen networks have already computed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import nn
from tqdm import trange

Photo = TypeVar("Photo")


def run_epochs(
    title: str,
    head: nn.Module,
    photos: Sequence[Photo],
    loss: Callable[[list[Photo]], torch.Tensor],
    epochs: int,
    batch: int,
    learning_rate: float,
    weight_decay: float,
) -> None:
    starts = range(0, len(photos), batch)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=weight_decay, fused=True)
    steps = max(epochs * len(starts), 20)  # the schedule needs room to rise
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, learning_rate, steps, pct_start=0.1)
    head.train()
    for _ in trange(epochs, desc=title, unit="epoch", leave=False):
        order = torch.randperm(len(photos)).tolist()
        for start in starts:
            loss([photos[index] for index in order[start : start + batch]]).backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
    head.eval()
