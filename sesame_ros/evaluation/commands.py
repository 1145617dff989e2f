"""How often the parser finds the thing in a spoken command, on a corpus in HuRIC's form.

python -m sesame_ros.evaluation.commands DATA/commands/test.jsonl
"""

from __future__ import annotations

import json
import time
from argparse import ArgumentParser
from itertools import takewhile
from pathlib import Path
from typing import Any

from sesame_ros.errors import DataError, SesameError
from sesame_ros.language.expression import Expression
from sesame_ros.language.parser import parse
from sesame_ros.language.request import Request
from sesame_ros.language.tagger import Tagger, read_tagger, shipped_tagger
from sesame_ros.language.tags import Role

_VERBS = frozenset(
    "bring take get give go put find search look grab grasp fetch catch carry move place pick "
    "leave drop release come turn need want let follow open close remove reach walk".split()
)


def read_commands(path: Path) -> list[dict[str, Any]]:
    """JSON lines, each with `text`, and `head`: the head noun of the thing, or null."""
    try:
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return [{**row, "text": row["text"], "head": row["head"]} for row in rows]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"cannot read commands from {path}: {error!r}") from error


def is_right(request: Request, head: str) -> bool:
    """Whether the first thing's own noun phrase holds the head noun, and no verb."""
    words = request.wanted[0].words if request.wanted else ()
    own = takewhile(lambda word: not word.role.is_link or word.role is Role.OF, words)
    phrase, wanted = {word.text for word in own}, set(Expression.parse(head).words)
    return wanted <= phrase and not (phrase - wanted) & _VERBS


def score_commands(rows: list[dict[str, Any]], tagger: Tagger | None = None) -> dict[str, Any]:
    """Scores the commands that name a thing. `slowest_ms` is processor time."""
    tagger, wrong, seconds = tagger or shipped_tagger(), [], []
    for row in (row for row in rows if row["head"]):
        start = time.process_time()
        request = parse(row["text"], tagger=tagger)
        seconds.append(time.process_time() - start)
        if not is_right(request, row["head"]):
            wrong.append(
                {"text": row["text"], "head": row["head"], "expression": request.expression}
            )
    if not seconds:
        raise DataError("no command has a head noun to check")
    right = len(seconds) - len(wrong)
    return {
        "commands": len(seconds),
        "right": right,
        "percent": round(100 * right / len(seconds), 1),
        "slowest_ms": round(1000 * max(seconds), 1),
        "wrong": wrong,
    }


def main() -> None:
    parser = ArgumentParser(description="Score command understanding.")
    parser.add_argument("commands", type=Path)
    parser.add_argument("--tagger", type=Path, help="the output of `sesame train commands`")
    args = parser.parse_args()
    try:
        scores = score_commands(
            read_commands(args.commands), args.tagger and read_tagger(args.tagger)
        )
    except SesameError as error:
        parser.exit(1, f"{error}\n")
    print(json.dumps(scores, indent=2))


if __name__ == "__main__":
    main()
