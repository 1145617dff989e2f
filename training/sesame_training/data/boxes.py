"""Referring expressions that come with a box but no mask."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from sesame_ros.errors import DataError


def read_box_expressions(path: Path, photos: Path) -> Iterator[tuple[Path, str, list[float]]]:
    """JSON lines of `file_name`, `sent` and `bbox` (x, y, width, height in pixels)."""
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip():
                row = json.loads(line)
                yield photos / row["file_name"], row["sent"], row["bbox"]
        except (ValueError, KeyError) as error:
            raise DataError(f"{path}, line {number}: no usable {error}") from error
