"""A video, a folder of images or a bag, as named and timed frames."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from sesame_ros.data.bag_files import Bag
from sesame_ros.data.video import Video
from sesame_ros.errors import DataError, SesameError
from sesame_ros.messages.camera import to_rgb
from sesame_ros.runtime.hub import name_some
from sesame_ros.vision.images import PHOTO_SUFFIXES, read_image

FOLDER_RATE = 10.0
_RATE_SAMPLE = 20  # frames


@dataclass(frozen=True)
class Shot:
    name: str
    time: float  # seconds from the first
    image: np.ndarray  # (height, width, 3) uint8 RGB


Frame = tuple[str, float | None, np.ndarray | str]  # name, stamp, and picture or why there is none


@dataclass(frozen=True)
class Footage:
    frames: Callable[[], Iterable[Frame]]  # from the start, at each call
    rate: float  # frames a second
    length: int | None = None
    faults: Callable[[], Sequence[str]] = list  # of the whole, such as an early end
    damaged: dict[str, str] = field(default_factory=dict)  # the cause, by frame, of those met

    def shots(self) -> Iterator[Shot]:
        """The frames that can be read. Time goes on by one frame where stamps lack or go back."""
        time, before = None, None
        for name, stamp, image in self.frames():
            if isinstance(image, str):
                self.damaged[name] = image
                continue
            step = 0 if stamp is None or before is None else stamp - before
            time = 0.0 if time is None else time + (step if step > 0 else 1 / self.rate)
            before = stamp
            yield Shot(name, time, image)
        if time is None:
            raise DataError("; ".join(["no frame can be read", *self.problems]))

    @property
    def problems(self) -> list[str]:
        """What has been met while reading."""
        causes = name_some(list(self.damaged.values()), 3)
        left_out = f"left out {len(self.damaged)} of the frames: {causes}"
        return [left_out] * bool(self.damaged) + list(self.faults())


def _picture(read: Callable[[Any], np.ndarray], source: Any) -> np.ndarray | str:
    try:
        return read(source)
    except SesameError as error:
        return str(error)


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

    def frames() -> Iterator[Frame]:
        for index, path in enumerate(files):
            yield path.stem, index / rate, _picture(read_image, path)

    return Footage(frames, rate, len(files))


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
    video = Video(path)

    def frames() -> Iterator[Frame]:
        for index, (stamp, image) in enumerate(video.frames()):
            yield f"{index:05}", stamp, f"frame {index} is damaged" if image is None else image

    rate = video.rate if 0 < video.rate <= 1000 else FOLDER_RATE
    return Footage(frames, rate, video.length, lambda: [video.ending] * bool(video.ending))


def from_bag(bag: Bag, topic: str) -> Footage:
    """Named as a video's frames are. Timed as recorded, since stamps can be zero or jump."""
    times = [time for time, _ in islice(bag.read([topic]), _RATE_SAMPLE)]
    if not times:
        raise DataError("; ".join(bag.problems) or f"{topic} holds no frame")

    def frames() -> Iterator[Frame]:
        for index, (time, message) in enumerate(bag.read([topic])):
            yield f"{index:05}", (time - times[0]) / 1e9, _picture(to_rgb, message)

    duration = (times[-1] - times[0]) / 1e9
    rate = min((len(times) - 1) / duration, 120) if duration else FOLDER_RATE
    return Footage(frames, rate, None, lambda: bag.problems)
