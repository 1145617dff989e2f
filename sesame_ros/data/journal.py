"""JSON lines that survive a kill: a line counts only once its newline is written."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from sesame_ros.errors import DataError


def read_lines(path: Path) -> Iterator[Any]:
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.endswith(b"\n") and line.strip():
                    yield json.loads(line)
            except ValueError as error:
                raise DataError(f"{path}, line {number}: {error}") from error


def open_to_append(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
    return path.open("a", encoding="utf-8")
