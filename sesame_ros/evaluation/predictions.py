"""One scored query, and the files that hold them: JSON lines, one file for each process."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, TextIO

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.data.samples import Box, Sample, box_iou, encode_mask
from sesame_ros.data.sources import QuerySource
from sesame_ros.errors import DataError, ErrorCode, SesameError
from sesame_ros.migrations.predictions import upgrade, upgrade_against
from sesame_ros.runtime.files import locked, write_text

FORMAT_VERSION = 2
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
    presence: Annotated[float, Field(ge=0, le=1)]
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
    box: Box | None = None  # the first instance's
    box_iou: float | None = None  # of that box with the nearest right object's
    has_masks: bool = True  # False if the truth is boxes, so that there is no mask to score
    digest: str = ""  # of the query, its truth and its photo

    @property
    def says_found(self) -> bool:
        return self.outcome in ("FOUND", "AMBIGUOUS")

    @property
    def has_right_object(self) -> bool:
        return self.present and (self.box_iou or 0) >= 0.5

    @property
    def says_present(self) -> bool:
        return self.outcome in ("FOUND", "AMBIGUOUS", "UNCERTAIN") and self.presence >= 0.5

    @property
    def sees_right(self) -> bool:
        return not self.error and self.says_present == self.present


_READER = TypeAdapter(Prediction)


def score(sample: Sample, answer: Answer) -> Prediction:
    if answer.outcome is Outcome.ERROR:
        cause = f"{answer.error_code.name}: {answer.error_msg}"
        area = sample.shape.area if sample.present and sample.has_masks else 0
        return Prediction(
            *_about(sample), "ERROR", 0.0, error=cause, union=area, has_masks=sample.has_masks
        )
    size = answer.image_height, answer.image_width
    try:
        choices = [choice.draw(*size) for choice in sample.choices]
        if wrong := [mask.shape for mask, _ in choices if mask.shape != size]:
            raise ValueError(f"it is {wrong[0]}")
    except (ValueError, TypeError) as error:
        cause = f"the mask of {sample.id} does not fit its {size} photo: {error}"
        return score(sample, Answer.failed(SesameError(cause, ErrorCode.BAD_IMAGE), sample.query))

    result = Prediction(*_about(sample), answer.outcome.name, float(answer.presence), answer.reply)
    result.latency, result.warnings = round(answer.latency, 3), answer.warnings
    drawn = answer.instances if result.says_present else []
    result.has_masks = sample.has_masks
    if sample.has_masks:
        truths = [(mask & sample.present, ignore) for mask, ignore in choices]
        result.intersection, result.union = _best_overlap(drawn, truths)
    if answer.instances:
        result.box = answer.instances[0].bbox
        result.box_iou = best_box_iou(result.box, sample)
    result.mask = encode_mask(drawn[0].mask) if drawn else None
    if answer.alternatives:
        result.suggestion = answer.alternatives[0].label
        result.suggestion_mask = encode_mask(answer.alternatives[0].mask)
    if not sample.present and any(mask.any() for mask, _ in choices):
        shared, either = _best_overlap(answer.alternatives, choices)
        result.suggestion_iou = shared / max(either, 1)
    return result


def _best_overlap(
    instances: list[Instance], truths: list[tuple[np.ndarray, np.ndarray | None]]
) -> tuple[int, int]:
    """The first instance's intersection and union with the truth that it fits best.

    If it touches none, with the largest, which is the one that a miss overlooked most plainly.
    """
    mask = instances[0].mask if instances else np.zeros_like(truths[0][0])
    overlaps = []
    for truth, ignore in truths:
        counted = True if ignore is None else ~ignore
        overlaps.append(
            (int((mask & truth & counted).sum()), int(((mask | truth) & counted).sum()))
        )
    return max(overlaps, key=lambda pair: (pair[0] / max(pair[1], 1), pair[1]))


def best_box_iou(box: Box, sample: Sample) -> float:
    return max((box_iou(box, right) for right in sample.boxes), default=0.0)


def _about(sample: Sample) -> tuple[str, str, str, str, bool, str]:
    return sample.id, sample.dataset, sample.photo.name, sample.text, sample.present, sample.kind


class PredictionFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def claim(self, run: dict[str, Any]) -> None:
        """Begin a run, or make sure that the one being resumed is the same."""
        path = self.folder / MANIFEST
        with locked(path):
            before = self._manifest() if path.exists() else {}
            if changed := [key for key, value in before.items() if run.get(key) != value]:
                raise DataError(
                    f"{self.folder} holds a run with another {', '.join(changed)}: "
                    "choose another --out"
                )
            write_text(path, json.dumps({"format_version": FORMAT_VERSION, **run}, indent=2) + "\n")

    def _manifest(self) -> dict[str, Any]:
        path = self.folder / MANIFEST
        try:
            run = json.loads(path.read_bytes())
            is_newer = (version := run.pop("format_version")) > FORMAT_VERSION
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DataError(f"{path} is damaged ({error}): choose another --out") from error
        if is_newer:
            raise DataError(
                f"{path} has format version {version}; this release reads up to {FORMAT_VERSION}"
            )
        return run

    def open(self, process: int) -> TextIO:
        return open_to_append(self.folder / f"predictions-{process}.jsonl")

    def __iter__(self) -> Iterator[Prediction]:
        for path in sorted(self.folder.glob("predictions-*.jsonl")):
            for number, row in enumerate(read_lines(path), 1):
                try:
                    prediction = _READER.validate_python(row)
                except ValidationError as error:
                    cause = error.errors()[0]
                    raise DataError(
                        f"{path}: prediction {number} is damaged "
                        f"({'.'.join(map(str, cause['loc']))}: {cause['msg']}): delete its line"
                    ) from error
                upgrade(prediction)
                yield prediction

    def current(self, source: QuerySource) -> Iterator[Prediction]:
        """Those that answer the source's queries as they now stand, and not as they once did."""
        samples = {sample.id: sample for sample in source.samples}
        for prediction in self:
            if sample := samples.get(prediction.id):
                upgrade_against(prediction, sample, digest := source.digest(sample))
                if prediction.digest == digest:
                    yield prediction

    def latest(self, source: QuerySource | None = None) -> dict[str, Prediction]:
        """By id and without masks. An answer outranks an error from an earlier try."""
        found: dict[str, Prediction] = {}
        for prediction in self.current(source) if source else self:
            prediction.mask = prediction.suggestion_mask = None
            if prediction.id not in found or found[prediction.id].error:
                found[prediction.id] = prediction
        return found


def write(file: TextIO, prediction: Prediction) -> None:
    print(json.dumps(asdict(prediction)), file=file, flush=True)
