"""The joint loss. A photo's questions follow its image prompt in one row, unseen by each other."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.nn import functional

from sesame_ros.models.lmm.model import ImagePrompt, Lmm, branching_mask
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.models.sesame.projections import BoxProjection
from sesame_training.frozen import FrozenFeatures
from sesame_training.mixture import Item
from sesame_training.pointing import Truth, point_at
from sesame_training.recipe import SesameRecipe
from sesame_training.sources import Exchange

Terms = dict[str, list[torch.Tensor]]


@dataclass
class Row:
    """Token offsets count from the end of the image prompt."""

    prompt: ImagePrompt
    ids: list[int] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    answered: list[int] = field(default_factory=list)
    decisions: list[int] = field(default_factory=list)
    segs: list[tuple[int, Exchange]] = field(default_factory=list)


def pack(lmm: Lmm, prompt: ImagePrompt, exchanges: list[Exchange], max_tokens: int) -> Row:
    row = Row(prompt)
    for exchange in exchanges:
        ids: list[int] = []
        answered: list[int] = []
        for question, pieces in exchange.turns:
            ids += lmm.question_ids(question, first=not ids)
            answer = lmm.answer_ids(pieces)
            answered += range(len(ids), len(ids) + len(answer))
            ids += answer
        start, ids = len(row.ids), ids[:max_tokens]
        answered = [start + offset for offset in answered if offset < max_tokens]
        row.ids += ids
        row.lengths.append(len(ids))
        row.answered += answered
        row.decisions += answered[:1] if exchange.present is not None else []
        row.segs += [(offset, exchange) for offset in answered if row.ids[offset] == lmm.seg_id]
    return row


def read_rows(lmm: Lmm, rows: list[Row]) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """For each row, the states that predict its tokens, and its image's states, in and out."""
    length = max(len(row.prompt.ids) + len(row.ids) for row in rows)
    visible = torch.eye(length, dtype=torch.bool).repeat(len(rows), 1, 1)
    positions = torch.zeros(len(rows[0].prompt.positions), len(rows), length, dtype=torch.long)
    embeddings = []
    for index, row in enumerate(rows):
        mask = branching_mask(len(row.prompt.ids), row.lengths)
        visible[index, : len(mask), : len(mask)] = mask
        text = row.prompt.text_positions(torch.cat([torch.arange(n) for n in row.lengths]))
        positions[:, index, : len(mask)] = torch.cat([row.prompt.positions, text], 1)
        embeddings.append(
            torch.cat([lmm.embed_image_prompt(row.prompt), lmm.embed(torch.tensor(row.ids))])
        )
    padded = nn.utils.rnn.pad_sequence(embeddings, batch_first=True)
    prompts = [row.prompt for row in rows]
    states = lmm.states(padded, positions.to(lmm.device), visible.to(lmm.device), None, prompts)
    for row, inputs, outputs in zip(rows, padded, states, strict=True):
        shared = len(row.prompt.ids)
        both = torch.stack([inputs[:shared], outputs[:shared]], 1)
        yield outputs[shared - 1 :], both[row.prompt.is_image]


def dice_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    chance = logits.sigmoid()
    return 1 - (2 * (chance * truth).sum() + 1e-3) / (chance.sum() + truth.sum() + 1e-3)


class Objective(nn.Module):
    def __init__(self, model: Sesame, frozen: FrozenFeatures, recipe: SesameRecipe) -> None:
        super().__init__()
        self.model, self._frozen, self._recipe = model, frozen, recipe

    def forward(self, items: list[Item]) -> tuple[torch.Tensor, dict[str, float]]:
        lmm, limit = self.model.lmm, self._recipe.max_text_tokens
        rows = [pack(lmm, self._frozen.prompt(i.photo), i.exchanges, limit) for i in items]
        terms: Terms = defaultdict(list)
        for item, row, read in zip(items, rows, read_rows(lmm, rows), strict=True):
            predicting, image_states = read
            targets = torch.tensor(row.ids, device=lmm.device)[row.answered]
            surprise = functional.cross_entropy(
                lmm.logits(predicting[row.answered]), targets, reduction="none"
            )
            terms["text"].append(surprise)
            terms["decision"].append(surprise[[row.answered.index(k) for k in row.decisions]])
            uses_masks = random.Random(item.photo.name).random() < self._recipe.mask_share
            for number, (offset, exchange) in enumerate(row.segs):
                with_mask = uses_masks and number < self._recipe.masks_per_photo
                self._locate(terms, item, exchange, predicting[[offset]], image_states, with_mask)
        joined = {
            name: torch.cat([each.flatten() for each in values]) for name, values in terms.items()
        }
        means = {name: values.mean() for name, values in joined.items() if len(values)}
        # Every process must reach every parameter, or one whose batch has no mask stalls the rest.
        loss = 0 * sum(p.flatten()[0] for p in self.parameters() if p.requires_grad)
        loss = loss + sum(getattr(self._recipe.losses, name) * mean for name, mean in means.items())
        assert isinstance(loss, torch.Tensor)
        return loss, {name: mean.item() for name, mean in means.items()}

    def _locate(
        self,
        terms: Terms,
        item: Item,
        exchange: Exchange,
        state: torch.Tensor,
        image_states: torch.Tensor,
        with_mask: bool,
    ) -> None:
        """Add the losses of one [SEG]."""
        projection, sam = self.model.projection, self.model.sam
        truth, box = Truth(item.photo, exchange), None
        if truth.corners is None:
            return
        if isinstance(projection, BoxProjection):
            box_loss, box = point_at(
                projection, state, image_states, truth.corners.to(state.device)
            )
            terms["box"].append(box_loss)
        if truth.mask is None or not with_mask or not isinstance(sam, Sam):
            return
        image = self._frozen.sam(item.photo)
        prompt = projection(state) if box is None else sam.box_prompts(image, box)
        logits = sam.upsample(image, sam.decode(image, prompt))[0]
        mask = truth.mask.to(sam.device, torch.float32)
        if truth.ignore is not None:
            counted = torch.from_numpy(~truth.ignore).to(sam.device)
            logits, mask = logits[counted], mask[counted]
        terms["bce"].append(functional.binary_cross_entropy_with_logits(logits, mask))
        terms["dice"].append(dice_loss(logits, mask))
