"""Training one judge on gathered evidence, and scoring judges."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch.nn import functional
from tqdm import trange

from sesame_ros.models.matcher import evidence as columns
from sesame_ros.models.matcher.evidence import GRAMMAR, Evidence
from sesame_ros.models.matcher.model import Judge, Judgement, batch

BATCH = 64
_MIRRORED = torch.tensor(
    [GRAMMAR.index({"left": "right", "right": "left"}.get(word, word)) for word in GRAMMAR]
)


@dataclass
class Case:
    evidence: Evidence
    present: bool
    overlap: torch.Tensor  # (regions,) IoU with the nearest box that is meant
    has_object: bool
    source: str


@dataclass
class Batch:
    evidence: Evidence
    cases: Sequence[Case]

    def column(self, value: Callable[[Case], float]) -> torch.Tensor:
        return torch.tensor([float(value(case)) for case in self.cases])

    @property
    def overlap(self) -> torch.Tensor:
        return torch.nn.utils.rnn.pad_sequence([c.overlap for c in self.cases], batch_first=True)


def batches(cases: Sequence[Case], rng: random.Random | None = None) -> Iterator[Batch]:
    """Expressions of like length go together, which halves the padding."""
    if rng:
        cases = sorted(cases, key=lambda case: len(case.evidence.grammar) + 4 * rng.random())
    groups = [cases[start : start + BATCH] for start in range(0, len(cases), BATCH)]
    for group in rng.sample(groups, len(groups)) if rng else groups:
        yield Batch(batch([case.evidence for case in group]), group)


def mirrored(evidence: Evidence, chosen: torch.Tensor) -> Evidence:
    """The chosen rows as if the photo were flipped, with left and right swapped in the words."""
    sign = (1 - 2 * chosen.float())[:, None]
    words, whole, layout = evidence.words.clone(), evidence.whole.clone(), evidence.layout.clone()
    words[..., columns.SIDEWAYS] *= sign[..., None, None]
    whole[..., columns.SIDEWAYS] *= sign[..., None]
    layout[..., columns.LAYOUT_SIDEWAYS] *= sign[..., None]
    flipped = evidence.boxes[..., [2, 1, 0, 3]] * torch.tensor([-1, 1, -1, 1]) + torch.tensor(
        [1, 0, 1, 0]
    )
    return replace(
        evidence,
        grammar=_MIRRORED[evidence.grammar].where(chosen[:, None], evidence.grammar),
        boxes=flipped.where(chosen[:, None, None], evidence.boxes),
        words=words,
        whole=whole,
        layout=layout,
    )


def as_unknown(evidence: Evidence, chosen: torch.Tensor) -> Evidence:
    """The chosen rows as if the detector had no such class.

    Every labelled object is of a class that it knows, so without this the matcher would deny
    whatever the detector does not report.
    """
    words, whole, layout = evidence.words.clone(), evidence.whole.clone(), evidence.layout.clone()
    count, regions = int(chosen.sum()), layout.shape[1]
    # Such a word is near some other class, which may well be in the frame.
    closeness = torch.empty(count, 1, 1).uniform_(-1.5, 0.4)
    stray = 2 * torch.rand(count, regions, 1) * (torch.rand(count, regions, 1) < 0.25)
    match = torch.stack([stray, stray.amax(1, keepdim=True).expand_as(stray)], 3)
    whole[chosen, ..., columns.DETECTOR_MATCH] = match
    whole[chosen, ..., columns.DETECTOR_CLOSENESS] = closeness
    content = (evidence.meanings[chosen] != 0).any(2)[:, None, :, None]
    words[chosen, ..., columns.DETECTOR_MATCH] = match[:, :, None] * content[..., None]
    words[chosen, ..., columns.DETECTOR_CLOSENESS] = closeness[..., None] * content
    undetected = chosen[:, None] & (torch.rand(layout.shape[:2]) < 0.5)
    layout[..., columns.LAYOUT_DETECTED] *= ~undetected[..., None]
    return replace(evidence, words=words, whole=whole, layout=layout)


def _loss(judged: Judgement, group: Batch) -> torch.Tensor:
    present, overlap = group.column(lambda case: case.present), group.overlap
    hit = overlap >= 0.5
    reachable = hit.any(1).float()
    share = functional.normalize(hit * overlap**4, p=1, dim=1)
    nothing = 1 - group.column(lambda case: case.has_object)
    presence = functional.binary_cross_entropy_with_logits(
        judged.presence, present, reduction="none"
    )
    choice = -(share * judged.choice.log_softmax(1)).sum(1)
    # A true expression's object is also the one that a small slip in it would have meant.
    target = torch.cat([share, nothing[:, None]], 1)
    intended = -(target * judged.intended.log_softmax(1)).sum(1)
    fit = functional.binary_cross_entropy_with_logits(
        judged.fit, hit * present[:, None], reduction="none"
    )
    fit = (fit * group.evidence.real).sum(1) / 3
    # A true premise whose object was never proposed would teach it to say yes without evidence.
    seen = 1 - 0.7 * present * (1 - reachable)
    return (1.5 * seen * presence + present * choice + (1 - 0.7 * present) * intended + fit).mean()


def train_judge(cases: Sequence[Case], epochs: int, learning_rate: float, seed: int) -> Judge:
    torch.manual_seed(seed)
    rng, judge = random.Random(seed), Judge(cases[0].evidence.meanings.shape[1])
    optimiser = torch.optim.AdamW(judge.parameters(), weight_decay=0.1, fused=True)
    steps = epochs * -(-len(cases) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, steps + 1, pct_start=0.15
    )
    for _ in trange(epochs, desc=f"Judge {seed}", unit="epoch", leave=False):
        for group in batches(cases, rng):
            rows = len(group.cases)
            unknown = torch.rand(rows) < group.column(
                lambda c: 0.4 if c.source == "classes" else 0.1
            )
            evidence = as_unknown(mirrored(group.evidence, torch.rand(rows) < 0.5), unknown)
            # Hiding which word it is makes the judge rely on the scores, as it must for new words.
            known = (torch.rand(evidence.grammar.shape) > 0.25) & ~unknown[:, None]
            evidence.meanings = evidence.meanings * known[..., None]
            optimiser.zero_grad()
            _loss(judge(evidence), group).backward()
            torch.nn.utils.clip_grad_norm_(judge.parameters(), 1.0)
            optimiser.step()
            schedule.step()
    return judge.eval().requires_grad_(False)


def score(judge: Callable[[Evidence], Judgement], cases: Sequence[Case]) -> dict[str, float]:
    """Percentages, by boxes: presence, the chosen object, and the intended one."""
    right: dict[str, list[bool]] = {"see": [], "recall_true": [], "choice": [], "intended": []}
    for group in batches(cases):
        for case, presence, choice, _, intended in zip(
            group.cases, *judge(group.evidence), strict=True
        ):
            right["see"].append(bool(presence >= 0) == case.present)
            if case.present:
                right["recall_true"].append(bool(presence >= 0))
                right["choice"].append(bool(case.overlap[choice.argmax()] >= 0.5))
            elif case.has_object:
                right["intended"].append(bool(case.overlap[intended[:-1].argmax()] >= 0.5))
    return {name: round(100 * sum(hits) / len(hits), 1) for name, hits in right.items() if hits}
