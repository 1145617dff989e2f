"""Needs, descriptions, parts and questions over labelled boxes, each true one with a false twin."""

from __future__ import annotations

import json
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sesame_ros.data import datasets
from sesame_ros.data.coco import CocoExport, CocoPhoto
from sesame_ros.data.queries import REQUESTS
from sesame_ros.data.samples import LabelledObject
from sesame_ros.errors import DataError
from sesame_ros.language.text import NUMBERS, plural_of
from sesame_ros.runtime.files import replacing_in
from sesame_ros.vision.images import read_header
from sesame_training.data import writer
from sesame_training.data.leaks import coco_photos
from sesame_training.data.needs import Need

SERVING = "needs.json"  # each text of the split, with the things that would answer it
LEAST_SIDE = 48  # pixels, of the largest thing that answers
_DEV_PHOTOS = 1 / 8
_MOST_COUNTED = 5
_TRIES = 50


@dataclass(frozen=True)
class Selection:
    split: str
    kinds: Collection[str]
    per_photo: int  # true requests
    limit: int | None  # photos: those with the most true requests
    seed: int


@dataclass(frozen=True)
class _Request:
    text: str
    kind: str
    things: tuple[str, ...]
    answer: str = ""


def with_box_lists(dataset: Path, path: Path) -> CocoExport:
    """A referring dataset's photos, with all the boxes that `path` lists by image id."""
    categories = datasets.read_data_file(dataset / "instances.json")["categories"]
    names, files = {each["id"]: each["name"] for each in categories}, coco_photos(dataset)
    photos = []
    try:
        for image_id, boxes in datasets.read_data_file(path).items():
            file = files[int(image_id)]
            photo = CocoPhoto(file, *read_header(file)[:2])
            for each in boxes:
                photo.objects.append(LabelledObject(each["bbox"], name=names[each["category_id"]]))
            photo.absent = sorted({*names.values()} - {each.name for each in photo.objects})
            photos.append(photo)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{path} is no list of the boxes of {dataset}: at {error}") from error
    return CocoExport(photos, list(names.values()))


def write_reasoning(
    export: CocoExport, needs: Sequence[Need], wanted: Selection, out: Path
) -> dict[str, int]:
    needs = [need for need in needs if need.split == wanted.split]
    true = _true_requests(export, needs, wanted)
    if not true:
        raise DataError(
            f"no {wanted.split} photo shows a thing of {LEAST_SIDE} pixels or more that a "
            f"{wanted.split} need lists: give --needs for your classes"
        )
    names = _link_names([photo.path for photo, _ in true])
    rows = [
        _row(name, photo, request)
        for name, (photo, met) in zip(names, true, strict=True)
        for request in [*met, *_false_twins(photo, met, true, wanted)]
    ]
    met_count = sum(bool(row["objects"]) for row in rows)
    counts = {"photos": len(true), "true": met_count, "false": len(rows) - met_count}
    with replacing_in(out, last=REQUESTS) as new:
        writer.write_origin(new, f"model-labelled {wanted.split} needs over labelled boxes", counts)
        for name, (photo, _) in zip(names, true, strict=True):
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            writer.link(new / name, photo.path, (out / name).parent)
        (new / SERVING).write_text(json.dumps({need.text: need.things for need in needs}))
        (new / REQUESTS).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return counts


def _link_names(photos: list[Path]) -> list[str]:
    """A photo keeps its name, by which held-out ones are known. Namesakes get folders."""
    clash = len({photo.name for photo in photos}) < len(photos)
    return [f"images/{f'{n}/' * clash}{photo.name}" for n, photo in enumerate(photos)]


def _true_requests(
    export: CocoExport, needs: Sequence[Need], wanted: Selection
) -> list[tuple[CocoPhoto, list[_Request]]]:
    answered_by = defaultdict(list)
    for need in needs:
        # If the best thing is no class, the labels cannot say that nothing would serve.
        if need.things[0] in export.classes and need.kind in wanted.kinds:
            labelled = tuple(thing for thing in need.things if thing in export.classes)
            for thing in labelled:
                answered_by[thing].append(_Request(need.text, need.kind, labelled))
    listed = {thing for need in needs for thing in need.things}
    true = []
    for photo in export.photos:
        is_dev = random.Random(photo.path.name).random() < _DEV_PHOTOS
        if wanted.split != "test" and is_dev != (wanted.split == "dev"):
            continue
        rng = random.Random(f"{wanted.seed}/{photo.path.name}")
        shown = sorted({it.name for it in photo.objects if max(it.box[2:]) >= LEAST_SIDE} & listed)
        requests = []
        for name in rng.sample(shown, len(shown)):
            requests += [_Request(name, "thing", (name,))]
            requests += [rng.choice(answered_by[name])] if answered_by[name] else []
        requests += _question(photo, rng.choice(shown), rng) if shown else []
        if kept := [each for each in dict.fromkeys(requests) if each.kind in wanted.kinds]:
            true.append((photo, kept[: wanted.per_photo]))
    return sorted(true, key=lambda each: -len(each[1]))[: wanted.limit]


def _question(photo: CocoPhoto, name: str, rng: random.Random) -> list[_Request]:
    boxes = [each.box for each in photo.objects if each.name == name]
    if len(boxes) > _MOST_COUNTED or any(max(box[2:]) < LEAST_SIDE for box in boxes):
        return []
    text, answer = f"how many {plural_of(name)} are there?", NUMBERS[len(boxes) - 1]
    if len(boxes) == 1 and rng.random() < 0.7:
        third = min(int(3 * (boxes[0][0] + boxes[0][2] / 2) / photo.width), 2)
        text = f"where is the {name}?"
        answer = ("on the left", "in the middle", "on the right")[third]
    return [_Request(text, "question", (name,), answer)]


def _false_twins(
    photo: CocoPhoto,
    met: list[_Request],
    true: list[tuple[CocoPhoto, list[_Request]]],
    wanted: Selection,
) -> Iterator[_Request]:
    """Each is true of another photo, so that its words give nothing away.

    For training, half come from a photo that shows some of the same things: those are hard.
    """
    rng, absent = random.Random(f"{wanted.seed}/false/{photo.path.name}"), set(photo.absent)
    shown, used = {thing for each in met for thing in each.things}, set()
    for request in met:
        is_hard = wanted.split == "train" and rng.random() < 0.5
        lenders = [requests for _, requests in rng.choices(true, k=_TRIES)]
        if is_hard:
            lenders.sort(key=lambda requests: all(shown.isdisjoint(it.things) for it in requests))
        unmet = (
            each
            for requests in lenders
            for each in requests
            if each.kind == request.kind and absent >= {*each.things} and each.text not in used
        )
        if twin := next(unmet, None):
            used.add(twin.text)
            yield twin


def _row(image: str, photo: CocoPhoto, request: _Request) -> dict[str, Any]:
    """The largest object comes first: training points at it."""
    objects = [each for each in photo.objects if each.name in request.things]
    row: dict[str, Any] = {"image": image, "text": request.text, "kind": request.kind}
    row["objects"] = [
        {"bbox": list(each.box)} | ({"segmentation": list(each.parts)} if each.parts else {})
        for each in sorted(objects, key=lambda each: -each.box[2] * each.box[3])
    ]
    if request.answer:
        row["answer"] = request.answer if objects else f"I see no {request.things[0]}"
    return row
