"""A line of `predictions-N.jsonl`. Version 1 stored no box, and no digest of its query.

A resumed run has lines of both versions in one file, so each line is judged by what it holds.
"""

from __future__ import annotations

from typing import Any

from pycocotools import mask as coco_mask


def upgrade(prediction: Any) -> None:
    if prediction.mask and not prediction.box:
        prediction.box = tuple(coco_mask.toBbox(prediction.mask).tolist())


def upgrade_against(prediction: Any, sample: Any, digest: str) -> None:
    """Add what only the dataset can tell, if `sample` is still the query that was answered."""
    stored = prediction.photo, prediction.text, prediction.present
    is_same = stored == (sample.photo.name, sample.text or prediction.text, sample.present)
    if prediction.digest or not is_same:
        return
    prediction.digest = digest
    if prediction.box:
        rights = [list(box) for box in sample.boxes]
        ious = coco_mask.iou([list(prediction.box)], rights, [0] * len(rights))
        prediction.box_iou = float(ious.max()) if rights else 0.0
