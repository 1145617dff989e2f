"""Fit the judge of untaught nouns, on photos where everyday things are marked by a point each."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import torch
from torchvision.ops import box_iou
from tqdm import tqdm

from sesame_ros.engines.thresholds import Thresholds
from sesame_ros.errors import DataError
from sesame_ros.language.expression import Expression
from sesame_ros.models.matcher.evidence import gather
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.matcher.untaught import NounJudge, caption, noun_scores
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.vision.images import read_image
from sesame_training.cache import TensorCache
from sesame_training.calibration import fit_logistic
from sesame_training.matcher.features import encode_photo

FOLDS = 5
Marks = dict[str, list[list[float]]]  # each noun's x, y in pixels; none if it is absent


@dataclass
class Thing:
    fold: int
    present: bool
    scores: torch.Tensor  # (regions, 3)
    matcher_presence: torch.Tensor
    holds_point: torch.Tensor  # (regions,)
    is_it: torch.Tensor  # (regions,)


def read_marks(path: Path, photos: Path) -> dict[Path, Marks]:
    try:
        rows = map(json.loads, filter(str.strip, path.read_text("utf-8-sig").splitlines()))
        marks = {
            photos / row["file_name"]: {noun: [] for noun in row["absent"]} | row["present"]
            for row in rows
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"cannot read the everyday things in {path}: {error!r}") from error
    if missing := [photo for photo in marks if not photo.exists()]:
        raise DataError(f'{path} names {missing[0]}, which is missing; set everyday_things=""')
    return marks


def gather_things(
    encoders: RegionEncoders, matcher: Matcher, cache: TensorCache, marks: dict[Path, Marks]
) -> list[Thing]:
    things = []
    for number, (photo, nouns) in enumerate(tqdm(marks.items(), desc="Everyday things")):
        asked, image = [Expression.parse(noun) for noun in nouns], read_image(photo)
        frame = encode_photo(encoders, cache, photo, asked)
        for expression, pixels in zip(asked, nouns.values(), strict=True):
            regions = encoders.candidates(frame, expression, caption(expression.noun))
            encoders.look_at(frame, image, regions)
            evidence = gather(encoders, matcher.lexicon, frame, expression, regions)
            scores, boxes = noun_scores(encoders, frame, expression.noun, evidence), evidence.boxes
            points = torch.tensor(pixels).view(-1, 1, 2) / torch.tensor(image.shape[1::-1])
            holds = ((points >= boxes[:, :2]) & (points <= boxes[:, 2:])).all(2)
            # A point on a stapler is also on its desk: take the likeliest box, and those like it.
            likeliest = scores[:, [0, 2]].sum(1).where(holds, -torch.inf).argmax(1)[holds.any(1)]
            is_it = (box_iou(boxes[likeliest], boxes) > 0.5).any(0)
            presence = matcher(evidence).presence
            things.append(
                Thing(number % FOLDS, bool(pixels), scores, presence, holds.any(0), is_it)
            )
    return things


def fit_noun_judge(things: Sequence[Thing]) -> NounJudge:
    region = fit_logistic(*map(torch.cat, ([t.scores for t in things], [t.is_it for t in things])))
    fit = NounJudge(region, []).fit
    inputs = torch.tensor([[fit(t.scores).max(), t.matcher_presence] for t in things])
    return NounJudge(region, fit_logistic(inputs, torch.tensor([t.present for t in things])))


def cross_validate(things: Sequence[Thing]) -> dict[str, float]:
    """Percentages, each photo scored by a judge that was fitted without it."""
    hits: dict[str, list[bool]] = {"see": [], "found": [], "falsely_found": [], "choice": []}
    for fold in range(FOLDS):
        judge = fit_noun_judge([thing for thing in things if thing.fold != fold])
        for thing in (thing for thing in things if thing.fold == fold):
            fit = judge.fit(thing.scores)
            chance = float(judge.is_there(fit, thing.matcher_presence).sigmoid())
            hits["see"].append((chance >= 0.5) == thing.present)
            hits["found" if thing.present else "falsely_found"].append(
                chance >= Thresholds().found_above
            )
            hits["choice"] += [bool(thing.holds_point[fit.argmax()])] * thing.present
    return {name: round(100 * mean(each), 1) for name, each in hits.items() if each}
