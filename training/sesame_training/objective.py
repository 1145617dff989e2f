"""The joint loss. A photo's questions follow its image prompt in one row, unseen by each other."""

from __future__ import annotations

import random
from collections import defaultdict
from dataclasses import dataclass, field

import torch
from PIL import Image
from torch import nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss, masks_to_boxes

from sesame_ros.errors import DataError
from sesame_ros.models.lmm import ImagePrompt, Lmm, branching_mask
from sesame_ros.models.projections import BoxProjection
from sesame_ros.models.sesame import Sesame
from sesame_training.frozen import FrozenFeatures
from sesame_training.mixture import Item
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
        for item, row, inputs, outputs in zip(items, rows, *self._states(rows), strict=True):
            shared = len(row.prompt.ids)
            predicting = outputs[shared - 1 :]  # entry k predicts the row's token k
            targets = torch.tensor(row.ids, device=lmm.device)[row.answered]
            surprise = functional.cross_entropy(
                lmm.logits(predicting[row.answered]), targets, reduction="none"
            )
            terms["text"].append(surprise)
            terms["decision"].append(surprise[[row.answered.index(k) for k in row.decisions]])
            image_states = torch.stack([inputs[:shared], outputs[:shared]], 1)[row.prompt.is_image]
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

    def _states(self, rows: list[Row]) -> tuple[torch.Tensor, torch.Tensor]:
        """What goes into the LMM and what comes out, (rows, length, width), padded on the right."""
        lmm = self.model.lmm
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
        inputs = nn.utils.rnn.pad_sequence(embeddings, batch_first=True)
        return inputs, lmm.states(inputs, positions.to(lmm.device), visible.to(lmm.device))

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
        with Image.open(item.photo) as photo:
            width, height = photo.size
            if photo.getexif().get(0x0112, 1) > 4:  # read_image turns it on its side
                width, height = height, width
        truth = ignore = box = None
        if exchange.shape:
            mask, ignore = exchange.shape.draw(height, width)
            if mask.shape != (height, width):
                raise DataError(f"a mask of {item.photo} is not the size of the photo")
            if not mask.any():
                return
            truth = torch.from_numpy(mask).to(sam.device)
        if isinstance(projection, BoxProjection):
            x, y, w, h = exchange.box or (0, 0, 0, 0)
            corners = (
                torch.tensor([x, y, x + w, y + h])
                if truth is None
                else masks_to_boxes(truth[None])[0]
            )
            corners = corners.to(sam.device) / torch.tensor([width, height] * 2, device=sam.device)
            box_loss, box = _point_at(projection, state, image_states, corners)
            terms["box"].append(box_loss)
        if truth is None or not with_mask:
            return
        image = self._frozen.sam(item.photo)
        prompt = projection(state) if box is None else sam.box_prompts(image, box)
        logits, truth = sam.upsample(image, sam.decode(image, prompt))[0], truth.float()
        if ignore is not None:
            counted = torch.from_numpy(~ignore).to(sam.device)
            logits, truth = logits[counted], truth[counted]
        terms["bce"].append(functional.binary_cross_entropy_with_logits(logits, truth))
        terms["dice"].append(dice_loss(logits, truth))


def _point_at(
    projection: BoxProjection, state: torch.Tensor, image_states: torch.Tensor, truth: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss, and the box as the right cells see it: a box of the wrong object would teach
    SAM's decoder to ignore its prompt."""
    logits, boxes = (each[0] for each in projection(state, image_states))
    centres = projection.centres(len(logits)).to(truth.device)
    offsets = (centres - (truth[:2] + truth[2:]) / 2) / (truth[2:] - truth[:2]).clamp(min=0.05)
    target = (-10 * offsets.square().sum(1)).softmax(0)
    error = 2 * (boxes - truth).abs().sum(1) + generalized_box_iou_loss(
        boxes, truth.expand_as(boxes)
    )
    loss = (
        functional.kl_div(logits.log_softmax(0), target, reduction="sum") + (target * error).sum()
    )
    return loss, (target[:, None] * boxes).sum(0, keepdim=True)
