"""Region proposals: a detector with fixed classes, and one that takes any phrase.

Boxes are x0, y0, x1, y1 as fractions of the frame. Results are float32 on the CPU.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from sesame_ros.models.regions.boxes import distinct
from sesame_ros.models.regions.tokens import Tokens
from sesame_ros.models.regions.towers import (
    MOST_PHRASES,
    DetectorTower,
    OwlImageTower,
    owl_text_tower,
)
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, read_json
from sesame_ros.runtime.pixels import Normaliser, resize
from sesame_ros.runtime.towers import Plan, start
from sesame_ros.vision.samples import COFFEE, PHOTOS

MIN_DETECTION_SCORE = 0.2
MAX_DETECTIONS = 40


@dataclass
class Detections:
    boxes: torch.Tensor  # (n, 4)
    classes: torch.Tensor  # (n, labels) probabilities

    def none(self) -> Detections:
        return Detections(self.boxes[:0], self.classes[:0])


@dataclass
class OpenProposals:
    boxes: torch.Tensor  # (n, 4)
    weights: torch.Tensor  # (n, d)
    bias: torch.Tensor  # (n,)

    def logits(self, phrases: torch.Tensor) -> torch.Tensor:
        """(k, d) phrase embeddings -> (k, n)."""
        return phrases @ self.weights.float().T + self.bias

    def only(self, kept: torch.Tensor) -> OpenProposals:
        return OpenProposals(self.boxes[kept], self.weights[kept], self.bias[kept])

    def joined(self, other: OpenProposals) -> OpenProposals:
        return OpenProposals(
            *map(torch.cat, zip(vars(self).values(), vars(other).values(), strict=True))
        )


def _corners(centre_size: torch.Tensor) -> torch.Tensor:
    centres, sizes = centre_size.split(2, 1)
    return torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1)


class Detector:
    """Any of transformers' DETR-like detectors."""

    def __init__(self, name: str, runtime: Runtime, size: int) -> None:
        folder, self._size = fetch(name), size
        self._normalise = Normaliser.of(folder)
        names = {
            int(key): each for key, each in read_json(folder / "config.json")["id2label"].items()
        }
        self._count = len(names)
        self._columns = [index for index in sorted(names) if names[index] != "N/A"]
        self.labels = [names[index].lower() for index in self._columns]
        longest = round(size * 4 / 3)
        self.plan = Plan(
            "detector",
            folder,
            partial(DetectorTower, folder),
            lambda: [[self._pixels(each)] for each in (COFFEE.read(), COFFEE.read()[:, 100:400])],
            (1, 3, 32, 32),
            (1, 3, longest, longest),
            has_convolutions=True,
            trunk="backbone",
            ranging=lambda: [self._pixels(photo.read()) for photo in PHOTOS],
        )
        self._run = start(self.plan, runtime)

    def _pixels(self, image: np.ndarray) -> torch.Tensor:
        height, width = image.shape[:2]
        scale = min(self._size / min(height, width), self._size * 4 / 3 / max(height, width))
        small = resize(image, max(round(width * scale), 32), max(round(height * scale), 32))
        return self._normalise(small)[None]

    def __call__(self, image: np.ndarray) -> Detections:
        logits, boxes = (each.cpu() for each in self._run(self._pixels(image)))
        has_background = logits.shape[1] > self._count
        classes = (logits.softmax(1) if has_background else logits.sigmoid())[:, self._columns]
        boxes, scores = _corners(boxes), classes.amax(1)
        best = distinct(boxes, scores, 0.8, MAX_DETECTIONS)
        kept = [index for index in best if scores[index] > MIN_DETECTION_SCORE]
        return Detections(boxes[kept], classes[kept])


class OpenDetector:
    """OWL-ViT. Its boxes do not depend on the phrase, so a frame is encoded once."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        folder = fetch(name)
        self._normalise, self.tokens = Normaliser.of(folder), Tokens.of_owl(folder)
        self._side = read_json(folder / "config.json")["vision_config"].get("image_size", 768)
        shape = 1, 3, self._side, self._side
        self.plan = Plan(
            "open_detector",
            folder,
            partial(OwlImageTower, folder),
            lambda: [[self._pixels(COFFEE.read())]],
            shape,
            shape,
        )
        words = Plan(
            "open_detector_words",
            folder,
            partial(owl_text_tower, folder),
            lambda: [
                [self.tokens(each)] for each in (COFFEE.true, ["cup"], [" ".join(COFFEE.true)])
            ],
            (1, 2),
            (MOST_PHRASES, self.tokens.limit),
            sees_pixels=False,
        )
        self._run, self._read = start(self.plan, runtime), start(words, runtime)

    def _pixels(self, image: np.ndarray) -> torch.Tensor:
        return self._normalise(resize(image, self._side, self._side))[None]

    def __call__(self, image: np.ndarray) -> OpenProposals:
        boxes, weights, bias = (each.cpu() for each in self._run(self._pixels(image)))
        return OpenProposals(_corners(boxes), weights.half(), bias)

    def embed(self, phrases: list[str]) -> torch.Tensor:
        return self._read(self.tokens(phrases))[0].cpu()
