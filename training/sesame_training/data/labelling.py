"""`sesame data label`: photos or a camera's bag become a false-premise dataset, model-labelled."""

from __future__ import annotations

import json
import math
import random
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sesame_ros.data.bag_files import Bag, is_bag
from sesame_ros.data.journal import open_to_append, read_lines
from sesame_ros.data.photo_files import visible_files
from sesame_ros.data.samples import box_of
from sesame_ros.engines.loading import choose_model, load_engine
from sesame_ros.errors import DataError
from sesame_ros.evaluation.survey import camera_topic, read_questions
from sesame_ros.language.speech import without_article
from sesame_ros.messages.camera import to_rgb
from sesame_ros.options import Options
from sesame_ros.vision.images import PHOTO_SUFFIXES, read_image, write_image
from sesame_training.data import writer
from sesame_training.data.labeller import Labeller

MAX_THINGS = 200
_COUNTED = ("true", "false", "dropped_true", "dropped_false")


def label(
    source: Path, names: Path, out: Path, options: Options, topic: str, every: float, seed: int
) -> dict[str, int]:
    """Resumes: a photo is labelled again only if it, the things, the model or the seed changed."""
    things = list(dict.fromkeys(without_article(line.lower()) for line in read_questions(names)))
    if len(things) > MAX_THINGS:
        raise DataError(f"{names} names {len(things)} things, and the limit is {MAX_THINGS}")
    if not 0 <= every < math.inf:
        raise DataError(f"--every must be 0 seconds or more, not {every}")
    writer.check_free(out)
    folder = out / "frames" if is_bag(source) else source
    photos = sorted(_frames(Bag(source), topic, every, out) if is_bag(source) else _photos(source))
    if not photos:
        raise DataError(f"{source} is neither a bag with images nor a folder with photos")
    engine, rows = cache(lambda: load_engine(options)), []
    settings = zlib.crc32(json.dumps([things, asdict(options), seed]).encode())
    done = {(row["photo"], row["checksum"]): row for row in read_lines(out / writer.LABELS)}
    with open_to_append(out / writer.LABELS) as journal:
        for photo in tqdm(photos, "Labelling", unit="photo"):
            name = photo.relative_to(folder).as_posix()
            checksum = zlib.crc32(photo.read_bytes(), settings)
            if not (row := done.get((name, checksum))):
                image = read_image(photo)
                labeller = Labeller(engine(), image, random.Random(f"{seed}/{name}"))
                row = {"photo": name, "checksum": checksum, "size": image.shape[:2]}
                row |= {"objects": labeller.label(things), "counts": labeller.counts}
                print(json.dumps(row), file=journal, flush=True)
            rows.append(row)
    totals: Counter[str] = sum((Counter(row["counts"]) for row in rows), Counter())
    counts = {"photos": len(rows), **{name: totals[name] for name in _COUNTED}}
    if not counts["true"]:
        raise DataError(f"none of the things in {names} was surely found in {source}")
    made_by = f"{source.name}, model-labelled by {choose_model(options)[0]}"
    writer.write_dataset(out, *_dataset(rows, things), folder, made_by, counts)
    return counts


def _photos(folder: Path) -> Iterator[Path]:
    return (path for path in visible_files(folder) if path.suffix.lower() in PHOTO_SUFFIXES)


def _frames(bag: Bag, topic: str, every: float, out: Path) -> Iterator[Path]:
    """Saves a frame for each `every` seconds of recording time."""
    topic, due = camera_topic(bag, topic), 0
    open_to_append(out / writer.LABELS).close()  # marks `out` as ours before anything is in it
    for time, message in tqdm(bag.read([topic]), "Reading", unit=" frames", leave=False):
        if time >= due:
            due = time + round(every * 1e9)
            write_image(path := out / "frames" / f"frame-{time}ns.png", to_rgb(message))
            yield path
    if bag.problems:
        raise DataError("; ".join(bag.problems))


def _dataset(rows: list[dict[str, Any]], things: list[str]) -> tuple[list[Any], dict[str, Any]]:
    """The benchmark's refs and instances."""
    refs: list[Any] = []
    images, annotations = [], []
    for image_id, row in enumerate(rows):
        height, width = row["size"]
        images.append({"id": image_id, "file_name": row["photo"], "width": width, "height": height})
        for each in row["objects"]:
            ids = {"image_id": image_id, "category_id": things.index(each["thing"])}
            ref = {"ref_id": len(refs), "ann_id": -1, **ids, "split": "train", "sentences": []}
            if mask := each["mask"]:
                shape = {"segmentation": [mask], "bbox": list(box_of(mask))}
                annotations.append({"id": len(refs), **ids, **shape})
                ref["ann_id"] = len(refs)
            for sentence in each["sentences"]:
                writer.add_sentence(ref, sentence["sent"], **sentence)
            refs.append(ref)
    categories = [{"id": index, "name": name} for index, name in enumerate(things)]
    return refs, {"images": images, "annotations": annotations, "categories": categories}
