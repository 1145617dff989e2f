"""A bag's queries, ground truth and recorded answers."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from sesame_ros.answer import Answer, Query
from sesame_ros.data.bag_files import ANSWER, QUERY, TRUTH, Bag
from sesame_ros.data.datasets import resolve_names
from sesame_ros.data.samples import (
    AnyOf,
    LabelledObject,
    Sample,
    Shape,
    StoredShape,
    decode_mask,
    encode_mask,
)
from sesame_ros.data.sources import Photos, QuerySource
from sesame_ros.errors import DataError, ErrorCode, SesameError
from sesame_ros.messages.answers import to_answer
from sesame_ros.messages.camera import to_mask, to_rgb


def from_bag(bag: Bag, names: Sequence[str], limit: int | None) -> QuerySource:
    samples: dict[str, Sample] = {}
    queries: dict[str, Query] = {}
    shapes: dict[str, list[StoredShape]] = defaultdict(list)
    checksums: dict[str, int] = {}
    for _, message in tqdm(
        bag.read(bag.topics_of(TRUTH, QUERY)), "Reading", unit=" messages", leave=False
    ):
        if message.__msgtype__ == QUERY:
            queries[message.id] = Query(message.text, message.raw, message.id, message.bare)
            checksums[message.id] = zlib.crc32(message.image.data)
        else:
            mask, ignore = (
                encode_mask(to_mask(m)) if m.width else None for m in (message.mask, message.ignore)
            )
            if (shape := StoredShape(mask, ignore)) not in shapes[message.id]:
                shapes[message.id].append(shape)
            samples[message.id] = Sample(
                message.id,
                message.dataset,
                Path(message.photo or message.id),
                "",
                message.present,
                _joined(shapes[message.id]),
                message.kind,
                true_expressions=tuple(message.true_expressions),
            )
    if not samples:
        raise DataError(
            "; ".join(bag.problems)
            or f"{bag.path} holds no ground truth: give --truth for recorded answers, "
            "or --questions for a camera's bag"
        )
    if untold := queries.keys() - samples.keys():
        bag.problems.append(f"{len(untold)} queries have no ground truth, and are not scored")
    wanted = resolve_names({sample.dataset for sample in samples.values()}, names)
    chosen = [
        replace(sample, text=queries[id_].text, asked=queries[id_]) if id_ in queries else sample
        for id_, sample in samples.items()
        if not wanted or sample.dataset in wanted
    ][:limit]

    def photos(paths: Collection[Path]) -> Photos:
        left = set(paths)
        for _, query in bag.read(bag.topics_of(QUERY) if left else []):
            if query.id in samples and (photo := samples[query.id].photo) in left:
                left.remove(photo)
                try:
                    yield photo, to_rgb(query.image)
                except SesameError as error:
                    yield photo, error
        for photo in sorted(left):
            yield (
                photo,
                SesameError(
                    f"{bag.path} holds no query with the photo {photo}", ErrorCode.NO_IMAGE
                ),
            )

    by_path = {sample.photo: checksums.get(sample.id, 0) for sample in reversed(samples.values())}
    return QuerySource(chosen, photos, bag.problems, by_path)


def _joined(shapes: list[StoredShape]) -> Shape:
    """Truths with one id are each right. One whose every pixel is ignored stands for its box."""
    are_boxes = [bool(s.ignore and decode_mask(s.ignore).all()) for s in shapes]
    if len(shapes) == 1 and not are_boxes[0]:
        return shapes[0]
    return AnyOf(
        tuple(
            LabelledObject(box, () if is_box else (shape.mask,))
            for shape, is_box in zip(shapes, are_boxes, strict=True)
            for box in shape.boxes
        )
    )


def recorded_answers(bag: Bag) -> Iterator[Answer]:
    for _, message in bag.read(bag.topics_of(ANSWER)):
        yield to_answer(message)
