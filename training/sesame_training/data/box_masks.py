"""Masks for objects that were labelled with a box alone. SAM draws them: model-labelled."""

from __future__ import annotations

import logging
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from sesame_ros.data.coco import CocoExport
from sesame_ros.data.samples import Box, LabelledObject, encode_mask
from sesame_ros.vision.images import read_image

if TYPE_CHECKING:
    from pathlib import Path

    from sesame_ros.models.sam.model import Sam

log = logging.getLogger(__name__)
SAM, SAM_SIZE = "facebook/sam-vit-base", 512
_drawn: dict[tuple[Path, int, tuple[Box, ...]], list[dict[str, Any]]] = {}  # a run reads twice


def draw_missing_masks(export: CocoExport) -> int:
    """Give each object of `export` a mask, in place. Returns how many had none."""
    due = [photo for photo in export.photos if not all(each.parts for each in photo.objects)]
    load, count = cache(_load_sam), 0
    for photo in tqdm(due, "Drawing masks in boxes", unit="photo", disable=not due):
        bare = [index for index, each in enumerate(photo.objects) if not each.parts]
        boxes = tuple(photo.objects[index].box for index in bare)
        if (key := (photo.path, photo.path.stat().st_mtime_ns, boxes)) not in _drawn:
            _drawn[key] = _draw(load(), photo.path, boxes)
        for index, mask in zip(bare, _drawn[key], strict=True):
            photo.objects[index] = replace(photo.objects[index], parts=(mask,))
        count += len(bare)
    if count:
        log.info("%d objects had only a box, so %s drew their masks", count, SAM)
    return count


def _load_sam() -> Sam:
    from sesame_ros.models.sam.model import Sam
    from sesame_ros.runtime.device import Runtime

    return Sam.from_hub(SAM, Runtime.choose(), SAM_SIZE)


def _draw(sam: Sam, photo: Path, boxes: tuple[Box, ...]) -> list[dict[str, Any]]:
    import torch

    image = sam.encode(read_image(photo))
    corners = torch.tensor([[x, y, x + width, y + height] for x, y, width, height in boxes])
    prompts = sam.box_prompts(image, corners / torch.tensor([image.width, image.height] * 2))
    masks = []
    for box, mask in zip(boxes, sam.masks(image, prompts), strict=True):
        inside = LabelledObject(box).draw(image.height, image.width)[0]
        masks.append(encode_mask(mask & inside if (mask & inside).any() else inside))
    return masks
