"""A list of questions over a robot's ordinary camera bag. With no truth, nothing is scored."""

from __future__ import annotations

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.data.bag_files import COMPRESSED, IMAGE, Bag
from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.data.rgbd_bags import BagFrame, Recording, depth_topics
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.upright import upright
from sesame_ros.errors import DataError, SesameError
from sesame_ros.language.text import check_text
from sesame_ros.messages.camera import to_rgb
from sesame_ros.vision.geometry import place
from sesame_ros.vision.images import write_image
from sesame_ros.vision.overlay import draw_overlay
from sesame_ros.vision.transforms import frame_name

log = logging.getLogger(__name__)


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


def _frames(frames: Iterable[BagFrame], every: float) -> Iterator[BagFrame]:
    """Paced by recording time, since stamps can be zero or jump."""
    step, due, previous = round(every * 1e9), 0, 0  # whole nanoseconds: floats round the epoch
    for frame in frames:
        time = frame.recorded
        # A frame that jitter made a little early is nearer to its turn than the next would be.
        if time + min((time - previous) // 2, step // 10) >= due:
            due = time + step
            yield frame
        previous = time


@dataclass(frozen=True)
class Space:
    """Where a survey's 3D comes from. Topics that are not named are looked for."""

    depth_topic: str = ""
    camera_info_topic: str = ""
    target_frame: str = ""

    def recording(self, bag: Bag, topic: str) -> Recording:
        try:
            topics = depth_topics(bag, topic, self.depth_topic, self.camera_info_topic)
        except DataError as error:
            if self != Space():
                raise
            log.info("No 3D; for that, %s", error)
            return Recording(bag, topic)
        return Recording(bag, topic, *topics)


def _observe(engine: Engine, frame: BagFrame, target: str) -> tuple[Scene, list[str]]:
    """With warnings of what it lacks."""
    scene, warnings = engine.observe(to_rgb(frame.image)), []
    if frame.depth is not None:
        try:
            scene.depth = frame.depth_for(scene.image)
        except SesameError as error:
            warnings.append(f"no 3D: {error}")
    if target and frame.pose is None:
        warnings.append(f"not located in {target!r}: {frame.no_pose}")
    return scene, warnings


def survey(
    engine: Engine,
    bag: Bag,
    topic: str,
    questions: list[str],
    every: float,
    out: Path,
    limit: int | None,
    space: Space | None = None,
) -> dict[str, Any]:
    path, space = out / "answers.jsonl", space or Space()
    target = frame_name(space.target_frame)
    frames = _frames(space.recording(bag, topic).frames(target), every)
    try:
        outcomes = {row["id"]: (row["query"], row["outcome"]) for row in read_lines(path)}
    except (KeyError, TypeError) as error:
        raise DataError(f"{path} is damaged: an answer has no usable {error}") from error
    with open_to_append(path) as file:
        for frame in tqdm(frames, "Asking", unit=" frames"):
            scene = None
            for index, text in enumerate(questions):
                query = Query(text, id=f"{frame.number:06d}-{index}")
                if query.id in outcomes or len(outcomes) == limit:
                    continue
                try:
                    if scene is None:
                        scene, warnings = _observe(engine, frame, target)
                    shown, back = upright(scene, frame.up)
                    answer = back.answer(engine.ask(shown, query))
                    answer.warnings += warnings
                    if where := frame.where:
                        place(answer, target, where.pose, frame.stamp, where.camera)
                except SesameError as error:
                    answer = Answer.failed(error, query)
                if scene and (answer.instances or answer.alternatives):
                    write_image(
                        out / "overlays" / f"{query.id}.jpg", draw_overlay(scene.image, answer)
                    )
                row = {"stamp_ns": frame.stamp, **answer.to_json()}
                print(json.dumps(row), file=file, flush=True)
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
