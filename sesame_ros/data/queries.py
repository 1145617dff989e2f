"""A folder of photos with a queries.jsonl or a requests.jsonl: a line for each text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from sesame_ros.answer import Query
from sesame_ros.data.annotations import read_object
from sesame_ros.data.depth_files import read_depth
from sesame_ros.data.photo_files import PhotoFinder
from sesame_ros.data.samples import AnyOf, Sample
from sesame_ros.errors import DataError, SesameError
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.images import read_header

FILE_NAME, REQUESTS = "queries.jsonl", "requests.jsonl"
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\[\]\ufeff]|(?:#|//).*)*")
_LABEL_KEYS = ["objects", "bbox", "boxes", "segmentation", "mask", "annotations", "positions"]


def queries_file(folder: Path) -> Path | None:
    files = {path.name.lower(): path for path in sorted(folder.glob("*"))}
    return files.get(FILE_NAME) or files.get(REQUESTS)


def depth_beside(photo: Path, width: int, height: int) -> Depth | None:
    """For desk.png, that is desk-depth.png with desk-camera.json or desk-camera.yaml."""
    if not (depth := photo.with_name(f"{photo.stem}-depth.png")).exists():
        return None
    cameras = (photo.with_name(f"{photo.stem}-camera{suffix}") for suffix in (".json", ".yaml"))
    if not (camera := next(filter(Path.exists, cameras), None)):
        raise DataError(f"{depth} needs {photo.stem}-camera.json or .yaml beside it")
    return read_depth(depth, camera, width, height)


def read_queries(path: Path, dataset: str) -> Iterator[Sample]:
    """Boxes and masks are in the pixels of the upright photo. No objects means a false premise."""
    finder, size_of = PhotoFinder(path.parent), cache(_size)
    is_requests = path.name.lower() == REQUESTS
    for number, (line, record) in enumerate(_records(path)):
        try:
            row = _fields(record)
            photo, text = finder.find(_text(row, "image")), " ".join(_text(row, "text").split())
            objects = _boxes(row) if is_requests else _objects(row)
            shape = AnyOf(tuple(read_object(each, size_of(photo)) for each in objects))
        except (ValueError, DataError) as error:
            raise DataError(f"{path}, line {line}: {error}") from error
        query, present = Query(text, id=f"{dataset}/{number}"), bool(shape.objects)
        kind = "" if present and not is_requests else str(row.get("kind") or "").strip().lower()
        said = row.get("answer")
        answer = {True: "yes", False: "no"}[said] if isinstance(said, bool) else said
        reply = "" if answer is None else str(answer).strip()
        yield Sample(
            query.id, dataset, photo, text, present, shape, kind, answer=reply, asked=query
        )


def _size(photo: Path) -> tuple[int, int] | None:
    try:
        return read_header(photo)[:2]
    except SesameError:  # its queries fail when it is read, and the others are still scored
        return None


def _records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each with its line number. Blank lines, comments and a list's punctuation are skipped."""
    try:
        text, end, line, counted = path.read_text("utf-8-sig"), 0, 1, 0
        while (gap := _BETWEEN_RECORDS.match(text, end)) and (start := gap.end()) < len(text):
            line, counted = line + text.count("\n", counted, start), start
            record, end = json.JSONDecoder().raw_decode(text, start)
            yield line, record
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from error


def _fields(record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise ValueError(f"expected {{...}}, not {record!r:.60}")
    return {key.strip().lower(): value for key, value in record.items()}


def _text(row: dict[str, Any], key: str) -> str:
    if not isinstance(value := row.get(key), str) or not value.strip():
        raise ValueError(f'it has no "{key}"')
    return value


def _objects(row: dict[str, Any]) -> list[dict[str, Any]]:
    if "objects" not in row:
        # Labels under another name must not turn a true premise into a false one.
        if stray := [key for key in row if get_close_matches(key, _LABEL_KEYS, cutoff=0.7)]:
            raise ValueError(f'it has "{stray[0]}", but no "objects": [{{"bbox": [x, y, w, h]}}]')
        return []
    objects = row["objects"] or []
    return [_fields(each) for each in (objects if isinstance(objects, list) else [objects])]


def _boxes(row: dict[str, Any]) -> list[dict[str, Any]]:
    if "boxes" not in row:
        return _objects(row)
    if not isinstance(boxes := row["boxes"] or [], list):
        raise ValueError('"boxes" must be a list of [x, y, width, height]')
    is_one = bool(boxes) and not isinstance(boxes[0], list)
    return [{"bbox": box} for box in ([boxes] if is_one else boxes)]
