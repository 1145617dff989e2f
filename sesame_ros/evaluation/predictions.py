"""One scored query, and the files that hold them: JSON lines, one file for each process."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.data.samples import Sample, encode_mask
from sesame_ros.errors import DataError, ErrorCode, SesameError

FORMAT_VERSION = 1
MANIFEST = "run.json"


@dataclass(slots=True)
class Prediction:
    id: str
    dataset: str
    photo: str
    text: str
    present: bool  # the truth
    kind: str
    outcome: str
    presence: float
    reply: str = ""
    error: str = ""
    intersection: int = 0
    union: int = 0
    suggestion: str = ""
    suggestion_iou: float | None = None  # with the intended object; None if there is no such object
    latency: float = 0.0
    warnings: list[str] = field(default_factory=list)
    mask: dict[str, Any] | None = None  # run-length encoded
    suggestion_mask: dict[str, Any] | None = None

    @property
    def says_present(self) -> bool:
        return self.outcome in ("FOUND", "AMBIGUOUS", "UNCERTAIN") and self.presence >= 0.5

    @property
    def sees_right(self) -> bool:
        return not self.error and self.says_present == self.present


def score(sample: Sample, answer: Answer) -> Prediction:
    if answer.outcome is Outcome.ERROR:
        cause = f"{answer.error_code.name}: {answer.error_msg}"
        area = sample.shape.area if sample.present else 0
        return Prediction(*_about(sample), "ERROR", 0.0, error=cause, union=area)
    size = answer.image_height, answer.image_width
    try:
        intended, ignore = sample.shape.draw(*size)
        if intended.shape != size:
            raise ValueError(f"it is {intended.shape}")
    except (ValueError, TypeError) as error:
        cause = f"the mask of {sample.id} does not fit its {size} photo: {error}"
        return score(sample, Answer.failed(SesameError(cause, ErrorCode.BAD_IMAGE), sample.query))
    counted = np.ones(size, bool) if ignore is None else ~ignore

    def overlap(instances: list[Instance], truth: np.ndarray) -> tuple[int, int]:
        mask = instances[0].mask if instances else np.zeros(size, bool)
        return int((mask & truth & counted).sum()), int(((mask | truth) & counted).sum())

    result = Prediction(*_about(sample), answer.outcome.name, float(answer.presence), answer.reply)
    result.latency, result.warnings = round(answer.latency, 3), answer.warnings
    drawn = answer.instances if result.says_present else []
    result.intersection, result.union = overlap(drawn, intended & sample.present)
    result.mask = encode_mask(drawn[0].mask) if drawn else None
    if answer.alternatives:
        result.suggestion = answer.alternatives[0].label
        result.suggestion_mask = encode_mask(answer.alternatives[0].mask)
    if not sample.present and intended.any():
        shared, either = overlap(answer.alternatives, intended)
        result.suggestion_iou = shared / max(either, 1)
    return result


def _about(sample: Sample) -> tuple[str, str, str, str, bool, str]:
    return sample.id, sample.dataset, sample.photo.name, sample.text, sample.present, sample.kind


class PredictionFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def claim(self, run: dict[str, Any]) -> None:
        """Begin a run, or make sure that the one being resumed is the same."""
        run, path = {"format_version": FORMAT_VERSION, **run}, self.folder / MANIFEST
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            (partial := path.with_suffix(".partial")).write_text(json.dumps(run, indent=2) + "\n")
            partial.replace(path)
        before = json.loads(path.read_bytes())
        if changed := [key for key, value in before.items() if run.get(key) != value]:
            raise DataError(
                f"{self.folder} holds a run with another {', '.join(changed)}: choose another --out"
            )

    def open(self, process: int) -> TextIO:
        return open_to_append(self.folder / f"predictions-{process}.jsonl")

    def __iter__(self) -> Iterator[Prediction]:
        for path in sorted(self.folder.glob("predictions-*.jsonl")):
            yield from (Prediction(**row) for row in read_lines(path))

    def latest(self) -> dict[str, Prediction]:
        """By id and without masks. An answer outranks an error from an earlier try."""
        found: dict[str, Prediction] = {}
        for prediction in self:
            prediction.mask = prediction.suggestion_mask = None
            if prediction.id not in found or found[prediction.id].error:
                found[prediction.id] = prediction
        return found


def write(file: TextIO, prediction: Prediction) -> None:
    print(json.dumps(asdict(prediction)), file=file, flush=True)
