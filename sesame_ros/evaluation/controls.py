"""Controls for a SESAME model: does See use the photo, and do the masks follow the words?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from sesame_ros.data.samples import Sample, by_photo
from sesame_ros.engines.base import Scene
from sesame_ros.engines.sesame import SesameEngine, likeliest, seg_log_odds
from sesame_ros.language.replies import suggestions
from sesame_ros.models.lmm.generation import Reply
from sesame_ros.runtime.progress import Progress

BATCH = 8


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
    counts: Counter[str] = Counter()
    log_odds: list[float] = []
    earlier: list[Reply] = []
    for photo, group in tqdm(list(by_photo(samples)), desc="Scoring", unit="photo", leave=False):
        scene, things = scene_of(photo), [sample.text for sample in group]
        families = [
            family
            for start in range(0, len(things), BATCH)
            for family in engine.look_for(scene, things[start : start + BATCH], Progress())
        ]
        truths = [sample.shape.draw(*scene.image.shape[:2])[0] for sample in group]
        pointing = [likeliest(family, with_seg=True) for family in families]
        lenders = [
            (truth, reply)
            for sample, truth, reply in zip(group, truths, pointing, strict=True)
            if sample.present and reply.seg_states
        ]
        for sample, family, truth, own in zip(group, families, truths, pointing, strict=True):
            log_odds.append(seg_log_odds(family))
            said, side = engine.presence(family) >= 0.5, "true" if sample.present else "false"
            counts.update({side: 1, f"right_{side}": said == sample.present, "denied": not said})
            if not said:
                denial = engine.model.lmm.text(likeliest(family, with_seg=False).ids)
                counts["suggested"] += bool(suggestions(denial, sample.text))
            others = [reply for mask, reply in lenders if not np.array_equal(mask, truth)]
            truth = truth & sample.present
            for name, reply in (("ciou", own), ("ciou_swapped", [*others, *earlier, own][0])):
                masks = engine.masks(scene, reply, Progress()) if said else []
                mask = masks[0] if masks else np.zeros_like(truth)
                counts[f"{name} intersection"] += int((mask & truth).sum())
                counts[f"{name} union"] += int((mask | truth).sum())
        earlier = [reply for _, reply in lenders] or earlier
    ratios = {
        "see": (counts["right_true"] + counts["right_false"], len(samples)),
        "recall_true": (counts["right_true"], counts["true"]),
        "recall_false": (counts["right_false"], counts["false"]),
        "denials_with_suggestion": (counts["suggested"], counts["denied"]),
        **{
            n: (counts[f"{n} intersection"], counts[f"{n} union"]) for n in ("ciou", "ciou_swapped")
        },
    }
    return Probe(
        {n: round(100 * part / whole, 1) for n, (part, whole) in ratios.items() if whole}, log_odds
    )
