"""Writing a dataset in the benchmark's layout."""

from __future__ import annotations

import json
import os
import pickle
from pathlib import Path
from typing import Any

from sesame_ros.data import datasets
from sesame_ros.errors import DataError
from sesame_ros.runtime.files import replacing_in

REFS, LABELS, ORIGIN = "refs(sesame).p", "labels.jsonl", "origin.json"
FORMAT_VERSION = 1


def check_free(out: Path) -> None:
    """Only a folder that this package wrote may be written again."""
    names = {path.name for path in out.glob("[!.]*")}
    if names and names.isdisjoint((ORIGIN, "replies.jsonl", LABELS)):
        raise DataError(f"{out} is not empty: choose another --out")


def write_origin(new: Path, made_by: str, counts: dict[str, int]) -> None:
    origin = {"format_version": FORMAT_VERSION, "made_by": made_by, **counts}
    (new / ORIGIN).write_text(json.dumps(origin, indent=2) + "\n")


def link(path: Path, target: Path, home: Path) -> None:
    """A relative link, which holds once it has been moved to the folder `home`."""
    path.symlink_to(os.path.relpath(target.resolve(), home.resolve()))


def write_dataset(
    out: Path, refs: list[Any], instances: Any, photos: Path, made_by: str, counts: dict[str, int]
) -> None:
    with replacing_in(out, last=REFS) as new:
        write_origin(new, made_by, counts)
        (new / "instances.json").write_text(json.dumps(instances))
        (new / REFS).write_bytes(pickle.dumps(refs, protocol=2))
        if photos.resolve() != (out / "images").resolve():
            link(new / "images", photos, out)


def write_derived(
    out: Path, refs: list[Any], source: Path, made_by: str, counts: dict[str, int]
) -> None:
    """New refs on another dataset's annotations and photos."""
    instances = datasets.read_data_file(source / "instances.json")
    write_dataset(out, refs, instances, datasets.photo_folder(source), made_by, counts)


def add_sentence(ref: dict[str, Any], text: str, **fields: Any) -> None:
    """Its id is negative, so that it cannot be mistaken for one of the source's."""
    sentences = ref["sentences"]
    sent_id = -(1000 * int(ref["ref_id"]) + len(sentences) + 1)
    sentences.append({"sent_id": sent_id, "sent": text, "tokens": text.split(), **fields})
