"""Score a saved memory against a queries.jsonl of texts and map positions, or time it.

sesame search BAG "the mug" --save walk.memory
python benchmarks/search.py walk.memory queries.jsonl [--repeat-to 100 1000] [--newest]
"""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from sesame_ros import Answer, Memory, Outcome, load
from sesame_ros.vision.geometry import place

NEAR = 0.15  # metres
SAID_THERE = (Outcome.FOUND, Outcome.AMBIGUOUS)


def score(name: str, rows: list[dict[str, Any]], answers: list[Answer]) -> None:
    """A present thing counts if it is said to be there, and its first instance is near a label."""
    near = counted = phantoms = absent = 0
    for row, answer in zip(rows, answers, strict=True):
        boxes = [each.placed.box for each in answer.instances if each.placed and each.placed.box]
        truth = np.reshape(row["positions"], (-1, 3))
        gaps = [np.linalg.norm(truth - it.centre, axis=1).min(initial=np.inf) for it in boxes]
        is_there = answer.outcome in SAID_THERE
        near += bool(is_there and gaps and gaps[0] <= NEAR)
        counted += bool(is_there and len(answer.instances) == len(truth))
        phantoms += is_there and not len(truth)
        absent += answer.outcome is Outcome.ABSENT and not len(truth)
        off = " ".join(f"{100 * gap:.0f} cm" for gap in gaps if len(truth))
        about = f"{answer.outcome.name:9} {answer.presence:.2f} {answer.latency:4.1f} s"
        print(f"  {len(truth)} there: {about} {row['text']}: {off or answer.reply}", flush=True)
    present = sum(bool(row["positions"]) for row in rows)
    print(
        f"{name}: {near} of {present} within {NEAR} m, and {counted} with the right count; "
        f"of {len(rows) - present} false, {phantoms} phantoms and {absent} ABSENT"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memory", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--newest", action="store_true", help="also ask the newest keyframe alone")
    parser.add_argument(
        "--repeat-to", type=int, nargs="+", metavar="N", help="time it, with keyframes repeated"
    )
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth query")
    args = parser.parse_args()
    rows = [*map(json.loads, args.queries.read_text().splitlines())][:: args.every]
    memory = Memory(engine := load(args.model), max_keyframes=20_000)
    memory.load(args.memory)
    keyframes, megabytes = memory.keyframes, max(it.nbytes for it in memory.keyframes) / 1e6
    print(f"{len(keyframes)} keyframes, the largest of {megabytes:.2f} MB")
    for count in args.repeat_to or []:
        memory.clear()
        for each in islice(cycle(keyframes), count):
            memory.add(replace(each))
        engine.forget_phrases()
        seconds, start = [], time.process_time()
        for row in rows:
            seconds.append(memory.search(row["text"]).latency)
        spent = (time.process_time() - start) / len(rows)
        print(
            f"{count} keyframes: median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s, "
            f"mean {spent:.1f} core-seconds"
        )
    if not args.repeat_to:
        score("the memory", rows, [memory.search(row["text"]) for row in rows])
    if args.newest:
        last = keyframes[-1]
        scene = engine.observe(last.image, last.depth)
        answers = [engine.ask(scene, row["text"]) for row in rows]
        for answer in answers:
            place(answer, memory.frame, last.pose, last.stamp, last.frame_id)
        score("the newest keyframe", rows, answers)


if __name__ == "__main__":
    main()
