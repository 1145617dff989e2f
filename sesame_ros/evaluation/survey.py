"""A list of questions over a robot's ordinary camera bag. With no truth, nothing is scored."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.data.bag_files import COMPRESSED, IMAGE, Bag
from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.engines.base import Engine
from sesame_ros.errors import DataError, SesameError
from sesame_ros.language.command import check_text
from sesame_ros.messages.camera import nanoseconds, to_rgb
from sesame_ros.vision.images import write_image
from sesame_ros.vision.overlay import draw_overlay


def read_questions(path: Path) -> list[str]:
    """One a line, in UTF-8. Empty lines, and lines that begin with #, are skipped."""
    try:
        lines = [" ".join(line.split()) for line in path.read_text("utf-8-sig").splitlines()]
        questions = [line for line in dict.fromkeys(lines) if line and not line.startswith("#")]
        for question in questions:
            check_text(question)
    except (UnicodeError, SesameError) as error:
        raise DataError(f"{path} should be UTF-8 text with one question a line: {error}") from error
    if not questions:
        raise DataError(f"{path} holds no question")
    return questions


def camera_topic(bag: Bag, wanted: str) -> str:
    topics = bag.topics_of(IMAGE, COMPRESSED)
    chosen = [
        t for t in topics if (t == f"/{wanted.lstrip('/')}" if wanted else "depth" not in t.lower())
    ]
    if len(chosen) != 1:
        raise DataError(
            f"name one camera with --image-topic; {bag.path} has {', '.join(topics) or 'none'}"
        )
    return chosen[0]


def _frames(bag: Bag, topic: str, every: float) -> Iterator[tuple[int, Any]]:
    """With their number on the topic. Paced by recording time, since stamps can be zero or jump."""
    due = 0.0
    for number, (time, message) in enumerate(bag.read([topic])):
        if time >= due:
            due = time + every * 1e9
            yield number, message


def survey(
    engine: Engine,
    bag: Bag,
    topic: str,
    questions: list[str],
    every: float,
    out: Path,
    limit: int | None,
) -> dict[str, Any]:
    path = out / "answers.jsonl"
    outcomes = {row["id"]: (row["query"], row["outcome"]) for row in read_lines(path)}
    with open_to_append(path) as file:
        for number, message in tqdm(_frames(bag, topic, every), "Asking", unit=" frames"):
            scene = None
            for index, text in enumerate(questions):
                query = Query(text, id=f"{number:06d}-{index}")
                if query.id in outcomes or len(outcomes) == limit:
                    continue
                try:
                    scene = scene or engine.observe(to_rgb(message))
                    answer = engine.ask(scene, query)
                except SesameError as error:
                    answer = Answer.failed(error, query)
                if scene and (answer.instances or answer.alternatives):
                    write_image(
                        out / "overlays" / f"{query.id}.jpg", draw_overlay(scene.image, answer)
                    )
                stamp = nanoseconds(message.header.stamp)
                print(json.dumps({"stamp_ns": stamp, **answer.to_json()}), file=file, flush=True)
                outcomes[query.id] = text, answer.outcome.name
            if len(outcomes) == limit:
                break
    return {
        "queries": len(outcomes),
        "errors": sum(outcome == Outcome.ERROR.name for _, outcome in outcomes.values()),
        "by_question": {
            q: Counter(o for text, o in outcomes.values() if text == q) for q in questions
        },
        "problems": bag.problems,
    }
