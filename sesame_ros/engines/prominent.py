"""The thing that a photo is of, for teaching an object without drawing a box."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from sesame_ros.engines.presets import locate
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.regions.boxes import box_area, common_area
from sesame_ros.models.regions.detectors import OpenDetector
from sesame_ros.models.regions.encoders import EncoderConfig
from sesame_ros.runtime.device import Runtime

_BACKDROPS = "building", "furniture", "person", "parts"
_MIN_SURENESS = 0.12  # walls, floors and blank frames stay below it
_MAX_OFF_CENTRE = 0.25  # of the frame's sides
_MAX_RIVAL = 0.6  # another thing's prominence, as a share of the best one's


@torch.inference_mode()
def prominent_boxes(images: Sequence[np.ndarray]) -> list[list[int]]:
    """x, y, width, height in pixels of each image's surest, largest and most central thing.

    Empty for an image in which none stands out.
    """
    detector = OpenDetector(EncoderConfig().open_detector, Runtime.choose().with_backend())
    names = Namer.load(Path(locate("small", Path(__file__).parent))).names
    vocabulary = names.vocabulary
    behind = vocabulary.kinds_of(
        thing for group in _BACKDROPS for thing in vocabulary.groups[group]
    )
    portable = torch.tensor([thing not in behind for thing in vocabulary.thing_of])
    found: list[list[int]] = []
    for image in images:
        proposals = detector(image)
        boxes, sureness = proposals.boxes, proposals.logits(names.open_vectors[portable]).amax(0)
        if (best := _standing_out(boxes, sureness.sigmoid())) is None:
            found.append([])
            continue
        pixels = boxes[best] * torch.tensor(image.shape[1::-1] * 2)
        x0, y0, x1, y1 = pixels.round().int().tolist()
        found.append([x0, y0, x1 - x0, y1 - y0])
    return found


def _standing_out(boxes: torch.Tensor, sureness: torch.Tensor) -> int | None:
    """`boxes` is (n, 4): x0, y0, x1, y1 as fractions of the frame. `sureness` is (n,)."""
    area = box_area(boxes)
    edges_touched = (boxes[:, :2] < 0.02).sum(1) + (boxes[:, 2:] > 0.98).sum(1)
    is_scene = (edges_touched >= 3) | (area > 0.9)
    off_centre = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).norm(dim=1)
    prominence = sureness * area.sqrt() * (1 - off_centre) * ~is_scene
    best = int(prominence.argmax())
    is_apart = common_area(boxes, boxes[[best]])[:, 0] < area.minimum(area[best]) / 2
    # If what fills the frame is surer, the best box is only a part of it.
    stands_out = (
        sureness[best] > max(_MIN_SURENESS, float((sureness * is_scene).max()))
        and off_centre[best] < _MAX_OFF_CENTRE
        and (prominence * is_apart).max() < _MAX_RIVAL * prominence[best]
    )
    return best if stands_out else None
