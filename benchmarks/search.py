"""Score a saved memory against a queries.jsonl of texts and map positions, and time it.

sesame search BAG "the mug" --save walk.memory
python benchmarks/search.py walk.memory queries.jsonl [--repeat-to 100 1000]
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from sesame_ros import Memory, load
from walks import Reply, read_queries, score


def measure(memory: Memory, queries: dict[str, np.ndarray]) -> None:
    seconds = []

    def search(text: str) -> Reply:
        memory.engine.forget_phrases()  # each text is new to it
        answer = memory.search(text)
        seconds.append(answer.latency)
        centres = [it.placed.box.centre for it in answer.instances if it.placed and it.placed.box]
        return Reply(answer.outcome.name, answer.presence, answer.latency, answer.reply, centres)

    score(f"{len(memory.keyframes)} keyframes", queries, search)
    print(f"  a search: median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memory", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument(
        "--repeat-to", type=int, nargs="+", metavar="N", help="walk again until there are N views"
    )
    args = parser.parse_args()
    memory = Memory(load(args.model), max_keyframes=20_000)
    memory.load(args.memory)
    for each in memory.unindexed:
        memory.index(each)
    keyframes = memory.keyframes
    print(f"the largest keyframe takes {max(each.nbytes for each in keyframes) / 1e6:.2f} MB")
    for count in args.repeat_to or [len(keyframes)]:
        memory.clear()
        for each in islice(cycle(keyframes), count):
            memory.add(replace(each))
        measure(memory, read_queries(args.queries))


if __name__ == "__main__":
    main()
