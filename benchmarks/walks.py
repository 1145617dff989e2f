"""Score answers against a queries.jsonl of texts and map positions."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

NEAR = 0.15  # metres


@dataclass
class Reply:
    outcome: str
    presence: float
    seconds: float
    sentence: str
    centres: list[np.ndarray]  # of its located instances, best first


def read_queries(path: Path) -> dict[str, np.ndarray]:
    """Each text's true positions, (n, 3). None of them means a false premise."""
    rows = map(json.loads, path.read_text().splitlines())
    return {row["text"]: np.reshape(row["positions"], (-1, 3)) for row in rows}


def score(name: str, queries: dict[str, np.ndarray], ask: Callable[[str], Reply]) -> None:
    """A present thing counts if it is said to be there, and its first instance is near a label."""
    near = counted = phantoms = absent = 0
    for text, truth in queries.items():
        reply = ask(text)
        gaps = [np.linalg.norm(truth - it, axis=1).min(initial=np.inf) for it in reply.centres]
        is_there = reply.outcome in ("FOUND", "AMBIGUOUS")
        is_near = bool(is_there and gaps and gaps[0] <= NEAR)
        near += is_near
        counted += is_near and len(gaps) == len(truth)
        phantoms += is_there and not len(truth)
        absent += reply.outcome == "ABSENT" and not len(truth)
        off = " ".join(f"{100 * gap:.0f} cm" for gap in gaps if len(truth))
        about = f"{reply.outcome:9} {reply.presence:.2f} {reply.seconds:4.1f} s"
        print(f"  {len(truth)} there: {about} {text}: {off or reply.sentence}", flush=True)
    present = sum(bool(len(truth)) for truth in queries.values())
    print(
        f"{name}: {near} of {present} within {NEAR} m, {counted} of them with the right count; "
        f"of {len(queries) - present} false, {phantoms} phantoms and {absent} ABSENT"
    )
