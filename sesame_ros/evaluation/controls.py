"""Controls for a SESAME model: does See use the photo, and do the masks follow the words?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import torch
from tqdm import tqdm

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.data.samples import Sample, by_photo
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame import SesameEngine, likeliest, seg_log_odds
from sesame_ros.evaluation.metrics import point_scores
from sesame_ros.evaluation.predictions import Prediction, score
from sesame_ros.language.parser import parse
from sesame_ros.language.replies import suggestions
from sesame_ros.models.lmm.generation import Reply
from sesame_ros.runtime.progress import Progress

BATCH = 8
_REPORTED = ("see", "recall_true", "recall_false", "found", "ciou")


@dataclass
class Probe:
    scores: dict[str, float]  # percent
    log_odds: list[float]  # by sample, uncalibrated


@torch.inference_mode()
def probe(
    engine: SesameEngine, samples: Sequence[Sample], scene_of: Callable[[Path], Scene]
) -> Probe:
    """`samples` in photo order. Suggestions are counted as the model writes them, unverified.

    For `ciou_swapped`, each mask is decoded from the [SEG] state of a query about another object:
    one in the same photo where there is one, else in the photo before.
    """
    own: list[Prediction] = []
    swapped: list[Prediction] = []
    log_odds: list[float] = []
    suggested: list[bool] = []  # for each denial
    earlier: list[Reply] = []
    for photo, group in tqdm(list(by_photo(samples)), desc="Scoring", unit="photo", leave=False):
        scene, things = scene_of(photo), list(map(_expression, group))
        families = [
            family
            for start in range(0, len(things), BATCH)
            for family in engine.look_for(scene, things[start : start + BATCH], Progress())
        ]
        pointing = [likeliest(family, with_seg=True) for family in families]
        lenders = [
            (sample.shape, reply)
            for sample, reply in zip(group, pointing, strict=True)
            if sample.present and reply.seg_states
        ]
        for sample, family, reply in zip(group, families, pointing, strict=True):
            log_odds.append(seg_log_odds(family))
            if (presence := engine.presence(family)) < 0.5:
                denial = engine.model.lmm.text(likeliest(family, with_seg=False).ids)
                suggested.append(bool(suggestions(denial, sample.text)))
            others = [lent for shape, lent in lenders if shape != sample.shape]
            own.append(score(sample, _answer(engine, scene, presence, reply)))
            borrowed = [*others, *earlier, reply][0]
            swapped.append(score(sample, _answer(engine, scene, presence, borrowed)))
        earlier = [reply for _, reply in lenders] or earlier
    every = point_scores(own)
    scores = {name: every[name] for name in _REPORTED}
    scores["ciou_swapped"] = point_scores(swapped)["ciou"]
    scores["denials_with_suggestion"] = 100 * mean(suggested) if suggested else None
    return Probe({n: round(value, 1) for n, value in scores.items() if value is not None}, log_odds)


def _expression(sample: Sample) -> str:
    return (sample.asked and parse(sample.asked).expression) or sample.text


def _answer(engine: SesameEngine, scene: Scene, presence: float, reply: Reply) -> Answer:
    """Decided at one half, with the masks of `reply`."""
    masks = engine.masks(scene, reply, Progress()) if presence >= 0.5 else []
    answer = Answer(Outcome.FOUND if presence >= 0.5 else Outcome.ABSENT, presence)
    answer.instances = [Instance("", presence, mask) for mask in masks]
    answer.image_height, answer.image_width = scene.image.shape[:2]
    return answer
