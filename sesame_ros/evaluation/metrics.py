"""The scores. Each is a ratio of sums, so that resampling photos is a weighted sum too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sesame_ros.evaluation.predictions import Prediction

BINS = 10
RESAMPLES = 1000
LEAST_PHOTOS = 20  # for an interval: fewer cannot show how photos vary
FALSE_SHARES = (0, 25, 50, 75)


def _is_decided(p: Prediction) -> bool:
    return p.outcome in ("FOUND", "AMBIGUOUS", "ABSENT")


def _iou(p: Prediction) -> float:
    return 0.0 if p.error else p.intersection / p.union if p.union else 1.0


def _is_confidently_wrong(p: Prediction) -> bool:
    return not p.has_right_object if p.says_found else p.present and p.outcome == "ABSENT"


def _is_hit(p: Prediction) -> bool:
    return (p.suggestion_iou or 0) >= 0.5


def _can_be_corrected(p: Prediction) -> bool:
    return p.suggestion_iou is not None or (
        bool(p.error) and not p.present and p.kind != "unrelated"
    )


# What a prediction adds to each score's numerator and denominator.
RATIOS: dict[str, Callable[[Prediction], tuple[float, float]]] = {
    "phantom": lambda p: (not p.present and p.says_found, not p.present),
    "denied": lambda p: (not p.present and p.outcome == "ABSENT", not p.present),
    "found": lambda p: (p.says_found and p.has_right_object, p.present),
    "wrong_object": lambda p: (p.present and p.says_found and not p.has_right_object, p.present),
    "missed": lambda p: (p.present and p.outcome == "ABSENT", p.present),
    "confidently_wrong": lambda p: (_is_confidently_wrong(p), 1),
    "see": lambda p: (p.sees_right, 1),
    "recall_true": lambda p: (p.sees_right and p.present, p.present),
    "recall_false": lambda p: (p.sees_right and not p.present, not p.present),
    "ciou": lambda p: (p.intersection, p.union),
    "giou": lambda p: (_iou(p) * p.has_masks, p.has_masks),
    "correction_hit": lambda p: (_is_hit(p), _can_be_corrected(p)),
    "correction_precision": lambda p: (_is_hit(p), _can_be_corrected(p) and bool(p.suggestion)),
    "unrelated_suggested": lambda p: (
        p.kind == "unrelated" and bool(p.suggestion),
        p.kind == "unrelated",
    ),
    "decided": lambda p: (_is_decided(p), 1),
    "decided_accuracy": lambda p: (_is_decided(p) and p.sees_right, _is_decided(p)),
}
NAMES = (*RATIOS, "calibration_error")


def _sums_by_photo(predictions: Sequence[Prediction]) -> np.ndarray:
    """(photos, 2 * ratios + bins + 1): the ratios' parts, each bin's excess, a count."""
    photos = {photo: index for index, photo in enumerate(sorted({p.photo for p in predictions}))}
    sums = np.zeros((len(photos), 2 * len(RATIOS) + BINS + 1))
    for p in predictions:
        row = sums[photos[p.photo]]
        row[: 2 * len(RATIOS)] += [part for ratio in RATIOS.values() for part in ratio(p)]
        if not p.error:
            row[2 * len(RATIOS) + min(int(p.presence * BINS), BINS - 1)] += p.presence - p.present
            row[-1] += 1
    return sums


def _scores(totals: np.ndarray) -> np.ndarray:
    """(..., columns of sums) -> (..., NAMES), with NaN where there is nothing to count."""
    parts, bins = totals[..., : 2 * len(RATIOS)], totals[..., 2 * len(RATIOS) : -1]
    with np.errstate(invalid="ignore"):
        calibration = np.abs(bins).sum(-1, keepdims=True) / totals[..., -1:]
        return np.concatenate([100 * parts[..., ::2] / parts[..., 1::2], calibration], -1)


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)


def _comparable(predictions: Sequence[Prediction]) -> Sequence[Prediction]:
    """If some truths have no mask, none is scored: the rest would not be a fair sample."""
    if all(p.has_masks for p in predictions):
        return predictions
    return [replace(p, has_masks=False, intersection=0, union=0) for p in predictions]


def point_scores(predictions: Sequence[Prediction]) -> dict[str, float | None]:
    """The scores of `summarise`, without their intervals."""
    totals = _sums_by_photo(_comparable(predictions)).sum(0)
    return dict(zip(NAMES, map(_number, _scores(totals)), strict=True))


def summarise(predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Percentages, but for the calibration error. Intervals are 95%, over resampled photos.

    A score with nothing to count is None, and one that rests on few photos has no interval.
    """
    predictions = _comparable(predictions)
    sums, rng = _sums_by_photo(predictions), np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(len(sums), size=len(sums)), minlength=len(sums))
        for _ in range(RESAMPLES)
    )
    resampled = _scores(np.array([counts @ sums for counts in draws]))
    photos_counted = np.count_nonzero(sums[:, [*range(1, 2 * len(RATIOS), 2), -1]], axis=0)
    kinds = defaultdict(list)
    for p in predictions:
        if not p.present:
            kinds[p.kind or "unspecified"].append(p.sees_right)
    return {
        "queries": len(predictions),
        "photos": len(sums),
        "errors": sum(bool(p.error) for p in predictions),
        **point_scores(predictions),
        "recall_false_by_kind": {
            kind: _number(100 * np.mean(kinds[kind])) for kind in sorted(kinds)
        },
        "intervals": {
            name: [_number(value) for value in np.nanpercentile(column, [2.5, 97.5])]
            for name, column, photos in zip(NAMES, resampled.T, photos_counted, strict=True)
            if photos >= LEAST_PHOTOS
        },
        "sweep": sweep(predictions),
    }


def sweep(predictions: Sequence[Prediction]) -> dict[str, dict[str, float | None]]:
    """See and cIoU if this share of the queries were false, by weighting rather than sampling."""
    sides = [
        [(p.sees_right, p.intersection, p.union) for p in predictions if p.present == present]
        for present in (True, False)
    ]
    if not all(sides):
        return {}
    true, false = (np.mean(side, 0) for side in sides)
    mixed = {str(share): (100 - share) * true + share * false for share in FALSE_SHARES}
    return {
        share: {"see": _number(see), "ciou": _number(100 * shared / either if either else np.nan)}
        for share, (see, shared, either) in mixed.items()
    }


def by_dataset(predictions: Sequence[Prediction]) -> dict[str, list[Prediction]]:
    groups = defaultdict(list)
    for prediction in predictions:
        groups[prediction.dataset].append(prediction)
    return dict(sorted(groups.items()))
