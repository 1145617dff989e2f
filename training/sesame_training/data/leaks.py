"""Photos that any dataset evaluates on must not be trained on, under whatever name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from sesame_ros.data import datasets


@lru_cache(maxsize=4096)
def identity(photo: Path) -> tuple[str, int]:
    """COCO's 2014 and 2017 releases name one photo differently, but both end in its id."""
    if coco_id := re.search(r"\d{12}$", photo.stem):
        return "coco", int(coco_id[0])
    return photo.name, photo.stat().st_size if photo.exists() else 0


class HeldOut:
    """Every photo in any split but train, of any dataset under `root`."""

    def __init__(self, root: Path) -> None:
        photos = {p for p in root.glob("reason_seg/*/*/*.jpg") if p.parent.name != "train"}
        for folder in filter(datasets.refs_file, root.glob("refer_seg/*")):
            refs = datasets.read_refs(folder)
            if ids := {ref["image_id"] for ref in refs if ref["split"].lower() != "train"}:
                photos |= {path for id_, path in photo_paths(folder).items() if id_ in ids}
        self._identities = set(map(identity, photos))

    def add(self, photos: Iterable[Path]) -> None:
        self._identities |= set(map(identity, photos))

    def __contains__(self, photo: Path) -> bool:
        return identity(photo) in self._identities

    def __len__(self) -> int:
        return len(self._identities)


def photo_paths(dataset: Path) -> dict[int, Path]:
    images = datasets.read_data_file(dataset / "instances.json")["images"]
    folder = datasets.photo_folder(dataset)
    return {image["id"]: folder / image["file_name"] for image in images}


def coco_photos(dataset: Path) -> dict[int, Path]:
    """All in its folder, listed or not, by the id in which COCO's file names end."""
    photos = datasets.photo_folder(dataset).glob("*.jpg")
    return {int(photo.stem.rpartition("_")[2]): photo for photo in photos}
