"""One HTML file: the scores beside the paper's, and a gallery of hits and failures."""

from __future__ import annotations

import base64
import io
import random
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from sesame_ros.answer import Outcome
from sesame_ros.data.samples import Sample, decode_mask
from sesame_ros.data.sources import QuerySource
from sesame_ros.errors import SesameError
from sesame_ros.evaluation.predictions import Prediction, PredictionFiles
from sesame_ros.runtime.files import write_bytes
from sesame_ros.vision.overlay import COLOURS, tint

PER_GROUP = 8
GROUPS = (
    "Found the right object",
    "Denied, and offered the intended object",
    "Masked the wrong object",
    "Denied something that is there",
    "Accepted a false premise",
    "Denied, but offered another object",
    "Denied, with no suggestion",
)
# Wu et al., CVPR 2024, on FP-RefCOCO, FP-RefCOCO+ and FP-RefCOCOg: See, Say, cIoU.
PAPER = {
    "LISA-7B": ("51.4 / 51.3 / 51.3", "0", "44.0 / 39.6 / 39.6"),
    "Cascade of two 7B models": ("75.6 / 75.0 / 76.1", "0.35 / 0.42 / 0.55", "55.2 / 48.6 / 50.0"),
    "SESAME 7B": ("79.8 / 80.0 / 81.8", "0.63 / 0.61 / 0.67", "57.9 / 50.8 / 53.8"),
}


def _group(p: Prediction) -> str:
    if p.present:
        return GROUPS[3 if not p.says_present else 0 if p.has_right_object else 2]
    if p.says_present or not p.suggestion:
        return GROUPS[4 if p.says_present else 6]
    return GROUPS[1 if (p.suggestion_iou or 0) >= 0.5 else 5]


def _picture(image: np.ndarray, sample: Sample, prediction: Prediction) -> str:
    canvas = image.copy()
    for mask, outcome in (
        (prediction.mask, Outcome.FOUND),
        (prediction.suggestion_mask, Outcome.ABSENT),
    ):
        if mask:
            tint(canvas, decode_mask(mask), COLOURS[outcome])
    tint(canvas, sample.shape.draw(*image.shape[:2])[0], (255, 255, 255), opacity=0)
    picture, encoded = Image.fromarray(canvas), io.BytesIO()
    picture.thumbnail((400, 300))
    picture.save(encoded, "JPEG", quality=80)
    return base64.b64encode(encoded.getvalue()).decode()


def write_report(
    path: Path,
    scores: dict[str, Any],
    source: QuerySource,
    predictions: list[Prediction],
    files: PredictionFiles,
) -> None:
    groups: dict[str, list[str]] = {name: [] for name in GROUPS}
    for prediction in predictions:
        if not prediction.error:
            groups[_group(prediction)].append(prediction.id)
    shown = {
        name: random.Random(0).sample(ids, min(len(ids), PER_GROUP)) for name, ids in groups.items()
    }
    wanted = {id_ for ids in shown.values() for id_ in ids}
    whole = {p.id: p for p in files.current(source) if p.id in wanted and not p.error}
    samples = defaultdict(list)
    for sample in source.samples:
        if sample.id in wanted:
            samples[sample.photo].append(sample)
    pictures = {
        sample.id: _picture(image, sample, whole[sample.id])
        for photo, image in source.photos(samples)
        if not isinstance(image, SesameError)
        for sample in samples[photo]
    }
    gallery = [
        (name, len(groups[name]), [(whole[id_], pictures.get(id_)) for id_ in ids])
        for name, ids in shown.items()
        if ids
    ]
    template = jinja2.Template(
        Path(__file__).with_suffix(".html.jinja").read_text("utf-8"), autoescape=True
    )
    page = template.render(scores=scores, gallery=gallery, paper=PAPER)
    write_bytes(path, page.encode(errors="replace"))
