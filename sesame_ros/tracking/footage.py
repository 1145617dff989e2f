"""A video, a folder of images or a bag, as named and timed frames."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np

from sesame_ros.data.bag_files import Bag
from sesame_ros.errors import DataError
from sesame_ros.messages.camera import to_rgb
from sesame_ros.vision.images import PHOTO_SUFFIXES, read_image

FOLDER_RATE = 10.0
_RATE_SAMPLE = 20  # frames


@dataclass(frozen=True)
class Shot:
    name: str
    time: float  # seconds from the first
    image: np.ndarray  # (height, width, 3) uint8 RGB


@dataclass(frozen=True)
class Footage:
    shots: Callable[[], Iterator[Shot]]  # from the start, at each call
    rate: float  # frames a second
    length: int | None = None
    problems: Sequence[str] = ()  # met while reading, such as an early end


def from_folder(folder: Path, rate: float = FOLDER_RATE) -> Footage:
    """In the order of the numbers in their names. Depth images beside them are left out."""
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")
    ]
    files = [path for path in files if "depth" not in path.stem.lower()] or files
    if not files:
        raise DataError(f"{folder} holds no images ({' '.join(PHOTO_SUFFIXES)})")
    [(name, times)] = Counter(path.stem for path in files).most_common(1)
    if times > 1:
        raise DataError(f"{folder} holds {times} images named {name}, and one mask can be named so")
    files.sort(key=_by_numbers)

    def shots() -> Iterator[Shot]:
        return (Shot(path.stem, index / rate, read_image(path)) for index, path in enumerate(files))

    return Footage(shots, rate, len(files))


def _by_numbers(path: Path) -> list[float | str]:
    """2 comes before 10, and the time stamp 7.25 before 7.5."""
    number = r"(\d+\.\d+|\d+)" if re.search(r"\d{9}\.\d", path.stem) else r"(\d+)"
    parts = re.split(number, path.stem.casefold())
    return [
        (float(part) if "." in part else int(part)) if index % 2 else part
        for index, part in enumerate(parts)
    ]


def from_video(path: Path) -> Footage:
    """Its frames are named 00000, 00001 and so on."""
    if not path.is_file():
        raise DataError(f"{path} does not exist")

    def opened() -> cv2.VideoCapture:
        return cv2.VideoCapture(str(path.absolute()))  # absolute, so never taken for a URL

    video = opened()
    rate, length = video.get(cv2.CAP_PROP_FPS), int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    if not video.read()[0]:
        raise DataError(f"{path} is not a video that OpenCV can read, a folder of images or a bag")
    rate = rate if 0 < rate <= 1000 else FOLDER_RATE

    def shots() -> Iterator[Shot]:
        video = opened()
        for index in count():
            has_frame, image = video.read()
            if not has_frame:
                return
            yield Shot(f"{index:05}", index / rate, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))

    return Footage(shots, rate, length if length > 0 else None)


def from_bag(bag: Bag, topic: str) -> Footage:
    """Named as a video's frames are. Timed as recorded, since stamps can be zero or jump."""
    times = [time for time, _ in islice(bag.read([topic]), _RATE_SAMPLE)]
    if not times:
        raise DataError("; ".join(bag.problems) or f"{topic} holds no frame")

    def shots() -> Iterator[Shot]:
        seconds = -np.inf
        for index, (time, message) in enumerate(bag.read([topic])):
            seconds = max((time - times[0]) / 1e9, seconds + 1e-3)
            yield Shot(f"{index:05}", seconds, to_rgb(message))

    duration = (times[-1] - times[0]) / 1e9
    rate = min((len(times) - 1) / duration, 120) if duration else FOLDER_RATE
    return Footage(shots, rate, None, bag.problems)
