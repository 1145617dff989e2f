"""What a SESAME's speed-ups are measured against."""

from __future__ import annotations

import numpy as np
import torch

from sesame_ros.models.lmm.model import branching_mask
from sesame_ros.models.sesame.model import Sesame

ORIGINAL = (
    "the original's method: no KV cache, so the vision tower runs for every token, "
    "and SAM's encoder for every query"
)


def generate_uncached(
    model: Sesame, image: np.ndarray, question: list[int], max_tokens: int
) -> tuple[list[int], list[np.ndarray]]:
    """The reply's ids and its masks, recomputing everything for each token."""
    lmm, ids, seg_states = model.lmm, list(question), []
    for _ in range(max_tokens):
        prompt = lmm.image_prompt(image)
        inputs = torch.cat([lmm.embed_image_prompt(prompt), lmm.embed(torch.tensor(ids))])
        positions = torch.cat([prompt.positions, prompt.text_positions(torch.arange(len(ids)))], 1)
        causal = branching_mask(len(inputs), [])
        states = lmm.states(
            inputs[None],
            positions[:, None].to(lmm.device),
            causal[None].to(lmm.device),
            None,
            [prompt],
        )[0]
        ids.append(int(lmm.logits(states[-1]).argmax()))
        seg_states += [states[-1]] * (ids[-1] == lmm.seg_id)
        if ids[-1] == lmm.eos_id:
            break
    encoded, masks = model.sam.encode(image), []
    if seg_states:
        image_states = torch.stack([inputs, states], 1)[: len(prompt.ids)][prompt.is_image]
        masks = model.masks(torch.stack(seg_states), image_states, encoded)
    return ids[len(question) :], masks
