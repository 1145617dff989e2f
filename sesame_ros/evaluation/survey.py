"""A list of questions over a robot's ordinary camera bag. With no truth, nothing is scored."""

from __future__ import annotations

import json
import re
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
    """`wanted`, or if that is empty, the one topic that is most like a colour camera's."""
    topics = bag.topics_of(IMAGE, COMPRESSED)
    if wanted:
        chosen = [topic for topic in topics if topic.lstrip("/") == wanted.strip().lstrip("/")]
    else:
        ranks = {topic: rank for topic in topics if (rank := _rank(bag, topic))}
        best = [topic for topic, rank in ranks.items() if rank == max(ranks.values())]
        chosen = [
            topic for topic in best if topic.removesuffix("/compressed") not in {*best} - {topic}
        ]
    if len(chosen) != 1:
        raise DataError(
            f"name one camera with --image-topic; {bag.path} has {', '.join(topics) or 'none'}"
        )
    return chosen[0]


def _rank(bag: Bag, topic: str) -> int:
    """By its first message: 0 for depth, 1 for grey, 2 for colour. A name only settles doubt."""
    _, message = next(bag.read([topic]), (0, None))
    encoding = (getattr(message, "encoding", "") or getattr(message, "format", "")).lower()
    is_named_depth = any(part.endswith("depth") or "depth_to" in part for part in topic.split("/"))
    if re.search("depth|16uc1|16sc1|32fc1|64fc1", encoding):
        return 0
    if re.match("mono|8uc1", encoding):
        return 0 if is_named_depth else 1
    return 1 if is_named_depth else 2


def _frames(bag: Bag, topic: str, every: float) -> Iterator[tuple[int, Any]]:
    """With their number on the topic. Paced by recording time, since stamps can be zero or jump."""
    step, due, previous = round(every * 1e9), 0, 0  # whole nanoseconds: floats round the epoch
    for number, (time, message) in enumerate(bag.read([topic])):
        # A frame that jitter made a little early is nearer to its turn than the next would be.
        if time + min((time - previous) // 2, step // 10) >= due:
            due = time + step
            yield number, message
        previous = time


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
    try:
        outcomes = {row["id"]: (row["query"], row["outcome"]) for row in read_lines(path)}
    except (KeyError, TypeError) as error:
        raise DataError(f"{path} is damaged: an answer has no usable {error}") from error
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
