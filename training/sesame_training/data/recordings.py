"""Which photos are frames of one video, or copies of one photo, and so belong in one split."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from tqdm import tqdm

from sesame_ros.vision.images import read_image

_COPY = re.compile(r"(_(jpe?g|png))?\.rf\.[0-9a-f]+$")  # Roboflow's mark on each augmented copy
_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)(\D*)")
_FILMED = re.compile(r"frame|video|clip|(?<![a-z])(mp4|mov|avi|mkv|webm|vid|seq)(?![a-z])")
_STILL = re.compile(r"(img|image|dsc[fn]?|pxl|photo|pic|coco_[a-z]+\d+)[_ -]*")
# Correlations of thumbnails: between photos whose numbers follow each other, and between any two.
_NEXT_FRAME, _SAME_VIEW = 0.6, 0.9


def recordings(photos: Iterable[Path]) -> dict[Path, list[Path]]:
    """Each photo's group, itself included. Both names and looks join photos."""
    paths = sorted(set(photos))
    groups = DisjointSet(paths)
    looks = {path: _look(path) for path in tqdm(paths, "Comparing photos", leave=False, delay=2)}
    for one, other in (*_by_name(looks), *_by_looks(looks)):
        groups.merge(one, other)
    return {path: group for group in map(sorted, groups.subsets()) for path in group}


def _look(path: Path) -> np.ndarray:
    small = cv2.resize(read_image(path), (16, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
    contrast = (small - small.mean((0, 1))).ravel()
    return contrast / max(float(np.linalg.norm(contrast)), 1e-6)


def _by_name(looks: dict[Path, np.ndarray]) -> Iterator[tuple[Path, Path]]:
    originals: dict[tuple[Path, str], Path] = {}
    series = defaultdict(list)
    for path in looks:
        stem = _COPY.sub("", path.stem.lower())
        if stem != path.stem.lower():
            yield originals.setdefault((path.parent, stem), path), path
        if match := _NUMBERED.fullmatch(stem):
            series[path.parent, match[1], match[3]].append((float(match[2]), path))
    several = {key: sorted(frames) for key, frames in series.items() if len(frames) > 1}
    for (_, start, end), frames in several.items():
        # hall_01 beside yard_01 names two videos. One series alone may number any photos.
        is_video = _FILMED.search(start + end) or (len(several) > 1 and not _STILL.fullmatch(start))
        for (_, one), (_, other) in pairwise(frames):
            if is_video or looks[one] @ looks[other] > _NEXT_FRAME:
                yield one, other


def _by_looks(looks: dict[Path, np.ndarray]) -> Iterator[tuple[Path, Path]]:
    paths, stacked = list(looks), np.array(list(looks.values()))
    for index, path in enumerate(paths):
        for other in np.flatnonzero(stacked[:index] @ stacked[index] > _SAME_VIEW):
            yield paths[other], path
