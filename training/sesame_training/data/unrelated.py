"""Negatives in R-RefCOCO's manner: expressions from other photos, about things of another sort."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sesame_ros.data import datasets
from sesame_ros.data.samples import UNRELATED, CocoShape, Sample
from sesame_ros.language.expression import Expression
from sesame_training.data.leaks import photo_paths

_TRIES = 200


def borrow(
    dataset: Path, per_photo: int, seed: int, box_lists: Path | None = None
) -> Iterator[tuple[dict[str, Any], str]]:
    """Pairs of a ref and an expression that is false of its photo. Splits do not mix.

    A photo is taken to hold what its annotations show, and what `box_lists` adds: JSON from image
    id to a list with a `category_id` in each entry.
    """
    instances = datasets.read_data_file(dataset / "instances.json")
    sort = {
        each["id"]: each.get("supercategory") or each["name"] for each in instances["categories"]
    }
    holds: dict[int, set[str]] = defaultdict(set)
    for annotation in instances["annotations"]:
        holds[annotation["image_id"]].add(sort[annotation["category_id"]])
    for image_id, boxes in (datasets.read_data_file(box_lists) if box_lists else {}).items():
        holds[int(image_id)].update(sort[box["category_id"]] for box in boxes)

    refs = [ref for ref in datasets.read_refs(dataset) if isinstance(ref["category_id"], int)]
    lent: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for ref in refs:
        for sentence in filter(datasets.is_true, ref["sentences"]):
            if Expression.parse(sentence["sent"]).noun != "object":  # "left one" fits anything
                lent[ref["split"]].append((sort[ref["category_id"]], sentence["sent"]))
    for image_id, ref in {ref["image_id"]: ref for ref in refs if lent[ref["split"]]}.items():
        drawn = random.Random(f"{seed}/{image_id}").choices(lent[ref["split"]], k=_TRIES)
        texts = dict.fromkeys(text for kind, text in drawn if kind not in holds[image_id])
        yield from ((ref, text) for text in list(texts)[:per_photo])


def unrelated_samples(
    dataset: Path, split: str, per_photo: int, seed: int, box_lists: Path | None = None
) -> list[Sample]:
    photos = photo_paths(dataset)
    return [
        Sample(
            f"{UNRELATED}/{index}",
            UNRELATED,
            photos[ref["image_id"]],
            text,
            False,
            CocoShape(),
            UNRELATED,
        )
        for index, (ref, text) in enumerate(borrow(dataset, per_photo, seed, box_lists))
        if ref["split"].lower() == split
    ]
