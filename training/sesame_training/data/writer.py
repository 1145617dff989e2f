"""Writing a dataset in the benchmark's layout."""

from __future__ import annotations

import json
import os
import pickle
from pathlib import Path
from typing import Any

from sesame_ros.data import datasets
from sesame_ros.errors import DataError

REFS, LABELS = "refs(sesame).p", "labels.jsonl"
FORMAT_VERSION = 1


def check_free(out: Path) -> None:
    """Only a folder that this package wrote may be written again."""
    if (
        out.exists()
        and any(out.iterdir())
        and not any((out / name).exists() for name in ("origin.json", "replies.jsonl", LABELS))
    ):
        raise DataError(f"{out} is not empty: choose another --out")


def write_origin(out: Path, made_by: str, counts: dict[str, int]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    origin = {"format_version": FORMAT_VERSION, "made_by": made_by, **counts}
    (out / "origin.json").write_text(json.dumps(origin, indent=2) + "\n")


def link(path: Path, target: Path) -> None:
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target.resolve(), path.parent.resolve()))


def write_dataset(out: Path, refs: list[dict[str, Any]], instances: Any, photos: Path) -> None:
    (out / "instances.json").write_text(json.dumps(instances))
    link(out / "images", photos)
    (partial := out / "refs.partial").write_bytes(pickle.dumps(refs, protocol=2))
    partial.replace(out / REFS)


def write_derived(out: Path, refs: list[dict[str, Any]], source: Path) -> None:
    """New refs on another dataset's annotations and photos."""
    instances = datasets.read_data_file(source / "instances.json")
    write_dataset(out, refs, instances, datasets.photo_folder(source))


def add_sentence(ref: dict[str, Any], text: str, **fields: Any) -> None:
    """Its id is negative, so that it cannot be mistaken for one of the source's."""
    sentences = ref["sentences"]
    sent_id = -(1000 * int(ref["ref_id"]) + len(sentences) + 1)
    sentences.append({"sent_id": sent_id, "sent": text, "tokens": text.split(), **fields})
