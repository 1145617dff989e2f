"""Answering a source's queries, and turning the predictions into scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from sesame_ros.answer import Answer
from sesame_ros.data.queries import depth_beside
from sesame_ros.data.samples import by_photo
from sesame_ros.data.sources import QuerySource
from sesame_ros.errors import SesameError
from sesame_ros.evaluation import kinds, metrics, say
from sesame_ros.evaluation.conversation import DialogueFiles, converse
from sesame_ros.evaluation.predictions import Prediction, PredictionFiles, score, write

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.scene import Scene

_PROBLEMS_NAMED = 20


def predict(
    load: Callable[[], Engine],
    source: QuerySource,
    files: PredictionFiles,
    process: int = 0,
    processes: int = 1,
    dialogues: DialogueFiles | None = None,
) -> None:
    """Answer this process's share of the photos, skipping what an earlier run answered.

    With `dialogues`, a scripted speaker carries on from each answer, on the same scene.
    """
    done = {prediction.id for prediction in files.current(source) if not prediction.error}
    if dialogues:
        done &= dialogues.finished().keys()
    share = list(by_photo(source.samples))[process::processes]
    due = {
        photo: left for photo, group in share if (left := [s for s in group if s.id not in done])
    }
    if not due:
        return
    engine, total = load(), sum(len(group) for _, group in share)
    bar = tqdm(
        total=total, initial=total - sum(map(len, due.values())), unit="query", position=process
    )
    with bar, files.open(process) as file:
        for photo, image in source.photos(due):
            scene = image if isinstance(image, SesameError) else _observed(engine, photo, image)
            for sample in due[photo]:
                query = sample.query
                answer = (
                    Answer.failed(scene, query)
                    if isinstance(scene, SesameError)
                    else engine.ask(scene, query)
                )
                write(file, replace(score(sample, answer), digest=source.digest(sample)))
                if dialogues and not isinstance(scene, SesameError):
                    dialogues.add(converse(engine, scene, sample, answer))
                bar.update()


def _observed(engine: Engine, photo: Path, image: np.ndarray) -> Scene | SesameError:
    try:
        return engine.observe(image, depth_beside(photo, *image.shape[1::-1]))
    except SesameError as error:
        return error


def score_recorded(answers: Iterable[Answer], source: QuerySource, files: PredictionFiles) -> str:
    """Returns the name of the model that gave them."""
    samples, models, strangers = {sample.id: sample for sample in source.samples}, set(), 0
    with files.open(0) as file:
        file.truncate(0)
        for answer in tqdm(answers, "Scoring", unit=" answers"):
            models.add(answer.model)
            if answer.id in samples:
                prediction = score(samples[answer.id], answer)
                prediction.text = prediction.text or answer.query
                write(file, prediction)
            else:
                strangers += 1
    if strangers:
        tqdm.write(f"{strangers} recorded answers are to other queries, and are not scored")
    return ", ".join(sorted(models - {""}))


def collect(source: QuerySource, files: PredictionFiles) -> list[Prediction]:
    """One prediction for each sample. A query that was never answered is an error."""
    found, unanswered = files.latest(source), SesameError("the query has no answer")
    return [found.get(s.id) or score(s, Answer.failed(unanswered, s.query)) for s in source.samples]


def evaluate(
    source: QuerySource, predictions: list[Prediction], raters: dict[str, say.Likeness]
) -> dict[str, Any]:
    """The content of metrics.json. `raters` name the ways of scoring suggestions."""
    groups = metrics.by_dataset(predictions)
    scores = metrics.summarise(predictions)
    scores["by_dataset"] = {name: metrics.summarise(group) for name, group in groups.items()}
    scores |= kinds.summarise(source.samples, predictions)
    causes = Counter(p.error for p in predictions if p.error)
    problems = [
        f"{count} queries failed: {cause}" for cause, count in causes.most_common(_PROBLEMS_NAMED)
    ]
    if len(causes) > _PROBLEMS_NAMED:
        problems.append(
            f"{len(causes) - _PROBLEMS_NAMED} more causes are in the predictions' files"
        )
    truths = {sample.id: sample.true_expressions for sample in source.samples}
    for name, likeness in raters.items():
        ratings, failures = say.rate(predictions, truths, likeness, name)
        for summary, group in [
            (scores, predictions),
            *zip(scores["by_dataset"].values(), groups.values(), strict=True),
        ]:
            rated = [ratings[p.id] for p in group if p.id in ratings]
            known = [rating for rating in rated if rating is not None]
            summary[name] = round(mean(known), 4) if known and len(known) == len(rated) else None
            summary[f"{name}_unrated"] = len(rated) - len(known)
        if failures:
            problems.append(
                f"{name} is not given: {scores[f'{name}_unrated']} suggestions "
                f"were not rated ({failures[-1]})"
            )
    return {**scores, "problems": [*source.problems, *problems]}
