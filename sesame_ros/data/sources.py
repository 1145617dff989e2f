"""Where queries and their photos come from: a folder here, a bag in bags.py."""

from __future__ import annotations

import hashlib
import random
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sesame_ros.data import datasets
from sesame_ros.data.samples import Sample
from sesame_ros.errors import SesameError
from sesame_ros.vision.images import read_image

Photos = Iterator[tuple[Path, np.ndarray | SesameError]]


@dataclass
class QuerySource:
    samples: list[Sample]
    photos: Callable[
        [Collection[Path]], Photos
    ]  # yields each of those asked for once, in any order
    problems: list[str] = field(default_factory=list)
    checksums: dict[Path, int] = field(default_factory=dict)  # of the photos

    def digest(self, sample: Sample) -> str:
        """Changes when the query, its truth or its photo does."""
        if (photo := sample.photo) not in self.checksums:
            self.checksums[photo] = zlib.crc32(photo.read_bytes()) if photo.is_file() else 0
        about = sample.query, sample.present, sample.kind, sample.shape, self.checksums[photo]
        return hashlib.sha256(ascii(about).encode()).hexdigest()[:16]


def read_photos(paths: Collection[Path]) -> Photos:
    for path in sorted(paths):
        try:
            yield path, read_image(path)
        except SesameError as error:
            yield path, error


def from_folder(root: Path, names: Sequence[str], split: str, limit: int | None) -> QuerySource:
    return QuerySource(datasets.load(root, names, split, limit), read_photos)


def with_shuffled_photos(source: QuerySource) -> QuerySource:
    """Each query gets another query's photo, so that See shows what the text alone gives away."""
    from sesame_ros.runtime.pixels import resize

    paths = sorted({sample.photo for sample in source.samples})
    random.Random(0).shuffle(paths)
    lender = dict(zip(paths, paths[1:] + paths[:1], strict=True))

    def photos(wanted: Collection[Path]) -> Photos:
        for path, own in read_photos(wanted):
            [(_, other)] = read_photos([lender[path]])
            if isinstance(own, SesameError) or isinstance(other, SesameError):
                yield path, own if isinstance(own, SesameError) else other
            else:
                yield path, resize(other, own.shape[1], own.shape[0])

    return QuerySource(source.samples, photos, source.problems)
