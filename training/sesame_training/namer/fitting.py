"""Fitting one scorer to its cases, and scoring it on cases that it did not see."""

from __future__ import annotations

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch.nn.functional import binary_cross_entropy, softplus
from torch.nn.utils.rnn import pad_sequence

from sesame_ros.models.namer.clues import table
from sesame_ros.models.namer.model import Scorer
from sesame_training.namer.cases import Case

FOLDS = 5
LEAST_RIGHTNESS = 0.6  # below it, the best box is only a guess
_NEVER = -1e4


@dataclass
class Batch:
    """Cases, padded to the same number of regions."""

    rows: torch.Tensor  # (real regions, clues)
    real: torch.Tensor  # (cases, regions) bool, as are the next two
    right: torch.Tensor
    wrong: torch.Tensor
    present: torch.Tensor  # (cases,)
    ceiling: torch.Tensor
    weight: torch.Tensor

    @classmethod
    def of(cls, cases: Sequence[Case], clues: Sequence[str]) -> Batch:
        def padded(tensors: list[torch.Tensor]) -> torch.Tensor:
            return pad_sequence(tensors, batch_first=True)

        rows = [table(c.clues)[:, [list(c.clues).index(name) for name in clues]] for c in cases]
        return cls(
            torch.cat(rows),
            padded([torch.ones_like(case.right) for case in cases]),
            padded([case.right for case in cases]),
            padded([case.wrong for case in cases]),
            torch.tensor([float(case.present) for case in cases]),
            torch.tensor([case.ceiling for case in cases]),
            torch.tensor([case.weight for case in cases]),
        )

    def logits(self, scorer: Scorer) -> torch.Tensor:
        """(cases, regions)."""
        return torch.zeros(self.real.shape).masked_scatter(self.real, scorer(self.rows))


Loss = Callable[[torch.Tensor, Batch], torch.Tensor]  # (cases, regions) logits -> (cases,)


def presence_loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """The best region says whether it is there, and that region must be a right one."""
    best = logits.where(batch.real, _NEVER).amax(1)
    reached = batch.right.any(1)
    hit = softplus(-logits.where(batch.right, _NEVER).amax(1)) * reached
    # Something that was never proposed must not teach it to say yes without evidence.
    unreached = 0.3 * softplus(-best) * ~reached
    stray = 0.4 * softplus(logits.where(batch.wrong, _NEVER).amax(1))
    return (hit + unreached + stray).where(batch.present > 0, softplus(best))


def region_loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    return (softplus(-logits) * batch.right + softplus(logits) * batch.wrong).sum(1)


def choice_loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    total, right = (logits.where(mask, _NEVER).logsumexp(1) for mask in (batch.real, batch.right))
    return (total - right) * batch.right.any(1)


def product_loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """For cases of one region: presence is the noun's times this chance."""
    chance = (batch.ceiling.clamp(min=0.05) * logits[:, 0].sigmoid()).clamp(1e-5, 1 - 1e-5)
    return binary_cross_entropy(chance, batch.present, reduction="none")


@dataclass(frozen=True)
class Method:
    loss: Loss
    hidden: int = 0
    decay: float = 2.0  # against the summed loss, so it fades as the cases grow
    pull: float = 20.0  # likewise, towards the scorer that is adapted
    steps: int = 300
    votes: Mapping[str, float] = field(default_factory=dict)  # added to clues' fitted weights

    def fit(self, cases: Sequence[Case], clues: Sequence[str], seed: int = 0) -> Scorer:
        torch.manual_seed(seed)
        scorer, batch = Scorer(clues, self.hidden), Batch.of(cases, clues)
        scorer.mean, scorer.spread = batch.rows.mean(0), batch.rows.std(0, False)
        scorer.spread = scorer.spread.where(scorer.spread > 1e-4, 1.0)
        torch.nn.init.zeros_(scorer.linear.weight)
        self._descend(scorer, batch, [*map(torch.zeros_like, scorer.parameters())], self.decay)
        votes = torch.tensor([self.votes.get(name, 0.0) for name in clues])
        scorer.linear.weight.data += votes * scorer.spread
        return scorer

    def adapt(self, start: Scorer, cases: Sequence[Case]) -> Scorer:
        """A few photos move a trained scorer only a little."""
        anchors = [each.detach().clone() for each in start.parameters()]
        return self._descend(copy.deepcopy(start), Batch.of(cases, start.clues), anchors, self.pull)

    def _descend(
        self, scorer: Scorer, batch: Batch, anchors: list[torch.Tensor], pull: float
    ) -> Scorer:
        optimiser = torch.optim.Adam(scorer.requires_grad_().parameters(), 0.05)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        with torch.enable_grad():
            for _ in range(self.steps):
                strays = zip(scorer.named_parameters(), anchors, strict=True)
                drift = sum((p - a).square().sum() for (name, p), a in strays if "bias" not in name)
                loss = self.loss(batch.logits(scorer), batch) @ batch.weight + pull * drift
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
        return scorer.requires_grad_(False)


def folds_of(cases: Sequence[Case]) -> dict[str, int]:
    """Each group's fold. The largest go first, each to the emptiest fold."""
    folds, sizes = {}, [0] * FOLDS
    for group, size in Counter(case.group for case in cases).most_common():
        folds[group] = sizes.index(min(sizes))
        sizes[folds[group]] += size
    return folds


def held_out_logits(
    fit: Callable[[Sequence[Case]], Scorer], cases: Sequence[Case]
) -> list[torch.Tensor] | None:
    """Each case's logits, from a scorer that was fitted without its group; None for one group."""
    folds = folds_of(cases)
    if len(folds) < 2:
        return None
    scorers = {f: fit([c for c in cases if folds[c.group] != f]) for f in set(folds.values())}
    return [scorers[folds[c.group]].judge(c.clues).expand(len(c.right)) for c in cases]


def summary(
    cases: Sequence[Case],
    logits: Sequence[torch.Tensor],
    rightness: Sequence[torch.Tensor] | None = None,
) -> dict[str, float]:
    """Percentages for scorers alone, by boxes. They are not the product's."""
    hits: dict[str, list[bool]] = defaultdict(list)
    least = LEAST_RIGHTNESS if rightness else 0.0
    for case, each, ranks in zip(cases, logits, rightness or logits, strict=True):
        chance = case.ceiling * float(each.max().sigmoid())
        is_found = chance >= 0.7 and bool(ranks.max().sigmoid() >= least)
        if not case.present:
            hits["phantom"].append(is_found)
            hits["denied"].append(chance < 0.3)
        elif case.complete:
            is_right = bool(case.right[ranks.argmax()])
            hits["found"].append(is_found and is_right)
            hits["wrong_object"].append(is_found and not is_right)
            hits["missed"].append(chance < 0.3)
    return {name: round(100 * sum(each) / len(each), 1) for name, each in sorted(hits.items())}
