"""`matcher.json`. Version 1 stored no word lists: it was trained with those in the file beside."""

from __future__ import annotations

from pathlib import Path
from typing import Any


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format_version"] > 1:
        return manifest
    lists = Path(__file__).with_name("matcher_1_words.txt").read_text("utf-8")
    return {"word_lists": lists} | manifest
