"""The depth and camera_info messages that go with an image, as one Depth."""

from __future__ import annotations

import re
from typing import Any

from sesame_ros.errors import SesameError
from sesame_ros.messages.camera import nanoseconds, to_intrinsics, to_metres
from sesame_ros.vision.depth import Depth

MAX_DEPTH_OFFSET = 0.1  # seconds


def names_rectified(topic: str) -> bool:
    """As in image_rect_color, rect/image or image_rectified; camera_info itself does not tell."""
    return bool(re.search(r"[/_]rect(?:ified)?(?:[/_]|$)", topic))


def to_depth(
    image: Any,
    depth: Any,
    info: Any,
    size: tuple[int, int],
    rectified: bool,
    max_offset: float = MAX_DEPTH_OFFSET,
) -> Depth:
    """`size` is the image's width and height. Raises SesameError, saying why there is none."""
    if depth is None or info is None:
        raise SesameError(f"there is no {'depth' if depth is None else 'camera_info'}")
    ours, theirs = (nanoseconds(each.header.stamp) for each in (image, depth))
    if ours and theirs and (offset := abs(ours - theirs) / 1e9) > max_offset:
        raise SesameError(f"the nearest depth is {offset:.2f} s off (max_depth_offset)")
    camera = to_intrinsics(info, *size, rectified)
    return Depth(to_metres(depth, *size), camera)
