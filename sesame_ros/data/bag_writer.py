"""A dataset as a bag that can be played against the live node."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from tqdm import tqdm

from sesame_ros.data.bag_files import (
    FORMAT_VERSION,
    IMAGE,
    QUERY,
    TRUTH,
    VERSION_KEY,
    typestore,
)
from sesame_ros.data.samples import Sample, Shape, by_photo
from sesame_ros.errors import DataError
from sesame_ros.runtime.files import replacing_in
from sesame_ros.runtime.hub import name_some
from sesame_ros.vision.images import read_image

TOPICS = {IMAGE: "/image", QUERY: "/sesame/query", TRUTH: "/sesame/ground_truth"}
_LEAD_SECONDS = 3  # between the first message and the first query, for discovery
_TIMEOUT_SECONDS = 3600  # a replay measures answers, not punctuality


def _make(kind: str, /, *values: Any, **named: Any) -> Any:
    return typestore().types[kind](*values, **named)


def _header(time: int) -> Any:
    return _make(
        "std_msgs/msg/Header", _make("builtin_interfaces/msg/Time", *divmod(time, 10**9)), "camera"
    )


def image_message(pixels: np.ndarray | None, time: int) -> Any:
    """RGB, a boolean mask, or for None, an empty image."""
    if pixels is None:
        return _make(IMAGE, _header(time), 0, 0, "", 0, 0, np.empty(0, np.uint8))
    encoding, data = ("mono8", pixels * np.uint8(255)) if pixels.dtype == bool else ("rgb8", pixels)
    return _make(IMAGE, _header(time), *data.shape[:2], encoding, 0, data[0].nbytes, data.ravel())


def _query_message(sample: Sample, image: np.ndarray, time: int) -> Any:
    """The query carries its own frame, so that no delay or loss can pair it with another."""
    roi = _make("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = (np.zeros(size) for size in (0, 9, 9, 12))
    return _make(
        QUERY,
        **vars(sample.query),
        not_before=_make("builtin_interfaces/msg/Time", 0, 0),
        timeout=_make("builtin_interfaces/msg/Duration", _TIMEOUT_SECONDS, 0),
        image=image_message(image, time),
        depth=image_message(None, time),
        camera_info=_make(
            "sensor_msgs/msg/CameraInfo", _header(time), 0, 0, "", *matrices, 0, 0, roi
        ),
    )


def _truth_message(sample: Sample, choice: Shape, image: np.ndarray, time: int) -> Any:
    mask, ignore = choice.draw(*image.shape[:2])
    ignore = ignore if sample.has_masks else np.ones_like(mask)  # a box: no pixel can be scored
    return _make(
        TRUTH,
        header=_header(time),
        id=sample.id,
        dataset=sample.dataset,
        kind=sample.kind,
        photo=sample.photo.name,
        present=sample.present,
        mask=image_message(mask, time),
        ignore=image_message(ignore, time),
        true_expressions=list(sample.true_expressions),
    )


def write_bag(
    samples: Sequence[Sample],
    out: Path,
    storage: str = "",
    interval: float = 3.0,
    humble: bool = False,
) -> None:
    """`interval` is the seconds between queries.

    `humble` writes metadata that Humble can parse, and makes the default `storage` sqlite3 instead
    of mcap, since stock Humble plays no other.
    """
    storage = storage or ("sqlite3" if humble else "mcap")
    if missing := {str(sample.photo) for sample in samples if not sample.photo.exists()}:
        raise DataError(f"{len(missing)} photos are missing: {name_some(missing, 3)}")
    with replacing_in(out.parent, last=out.name) as new:
        if out.exists():
            raise DataError(f"{out} already exists: choose another --out")
        plugin = StoragePlugin[storage.upper()]
        writer = Writer(new / out.name, version=8 if humble else 9, storage_plugin=plugin)
        if storage == "mcap":
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        writer.set_custom_data(VERSION_KEY, str(FORMAT_VERSION))
        try:
            with writer:
                _write_samples(writer, samples, round(interval * 1e9))
        except sqlite3.Error as error:
            raise DataError(f"cannot write {out}: {error}") from error


def _write_samples(writer: Writer, samples: Sequence[Sample], interval: int) -> None:
    store, time = typestore(), 10**9
    connections = {
        kind: writer.add_connection(topic, kind, typestore=store) for kind, topic in TOPICS.items()
    }

    def put(kind: str, message: Any) -> None:
        writer.write(connections[kind], time, store.serialize_cdr(message, kind))

    for number, (photo, group) in enumerate(tqdm(list(by_photo(samples)), "Writing", unit="photo")):
        image = read_image(photo)
        put(IMAGE, image_message(image, time))
        time += _LEAD_SECONDS * 10**9 * (number == 0)
        for sample in group:
            for choice in sample.choices:
                put(TRUTH, _truth_message(sample, choice, image, time))
            put(QUERY, _query_message(sample, image, time))
            time += interval
