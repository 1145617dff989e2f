"""The thing that a photo is of, for teaching an object without drawing a box."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from sesame_ros.engines.presets import locate
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.regions.boxes import box_area
from sesame_ros.models.regions.detectors import OpenDetector
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.runtime.device import Runtime

_BACKDROPS = "building", "furniture", "person", "parts"


@torch.inference_mode()
def prominent_boxes(images: Sequence[np.ndarray]) -> list[list[int]]:
    """x, y, width, height in pixels of each image's surest, largest and most central thing."""
    detector = OpenDetector(EncoderConfig().open_detector, Runtime.choose().with_backend())
    names = Namer.load(Path(locate("small", Path(__file__).parent))).names
    vocabulary = names.vocabulary
    behind = vocabulary.kinds_of(
        thing for group in _BACKDROPS for thing in vocabulary.groups[group]
    )
    portable = torch.tensor([thing not in behind for thing in vocabulary.thing_of])
    found = []
    for image in images:
        proposals = detector(image)
        boxes, sureness = proposals.boxes, proposals.logits(names.open_vectors[portable]).amax(0)
        off_centre = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).norm(dim=1)
        best = (sureness.sigmoid() * box_area(boxes).sqrt() * (1 - off_centre)).argmax()
        pixels = boxes[best] * torch.tensor(image.shape[1::-1] * 2)
        x0, y0, x1, y1 = pixels.round().int().tolist()
        found.append([x0, y0, x1 - x0, y1 - y0])
    return found
