"""A mask and aligned depth, to a box in the camera's optical frame, and on into another."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from sesame_ros.answer import Answer, Instance, Placement
from sesame_ros.vision.boxes import plane_box, surface_box, upright_box
from sesame_ros.vision.depth import MAX_DEPTH, MIN_DEPTH, Depth, some_of
from sesame_ros.vision.lens import Intrinsics
from sesame_ros.vision.planes import plane_points
from sesame_ros.vision.poses import moved_box
from sesame_ros.vision.support import find_support
from sesame_ros.vision.surface import MIN_POINTS, outline_points, surface_pixels

MIN_VALID_FRACTION = 0.05  # below this, the readings are more likely of what is behind it
MAX_POINTS = 20_000


def locate(
    answer: Answer, depth: np.ndarray, camera: Intrinsics, up: np.ndarray | None = None
) -> None:
    """Set `box3d` of each instance and alternative, or add a warning that says why not.

    `depth` is (height, width) metres along the optical axis; 0, NaN and inf are unknown. `up` is
    the unit vector against gravity, in the optical frame. With that, or a surface for the object
    to stand on, the box is upright and holds the whole object; otherwise, only what is seen of it.
    A desk, a floor or a wall is boxed as its plane.
    """
    for instance in (*answer.instances, *answer.alternatives):
        fault = _locate(instance, Depth(depth, camera, up))
        if fault and (warning := f"no 3D for {instance.label!r}: {fault}") not in answer.warnings:
            answer.warnings.append(warning)


def place(answer: Answer, frame: str, viewpoint: np.ndarray, stamp: int, camera_frame: str) -> None:
    """Set `placed` of each instance and alternative. `viewpoint` is the camera's in `frame`."""
    for each in (*answer.instances, *answer.alternatives):
        box = moved_box(each.box3d, viewpoint) if each.box3d else None
        each.placed = Placement(frame, box, viewpoint, stamp, camera_frame)


def move(answer: Answer, frame: str, pose: np.ndarray) -> Answer:
    """A copy whose placements are in `frame`. `pose` is that of their own frame in it."""

    def moved(instance: Instance) -> Instance:
        if not (old := instance.placed):
            return instance
        box = moved_box(old.box, pose) if old.box else None
        new = replace(old, frame=frame, box=box, viewpoint=pose @ old.viewpoint)
        return replace(instance, placed=new)

    instances, alternatives = ([*map(moved, it)] for it in (answer.instances, answer.alternatives))
    return replace(answer, instances=instances, alternatives=alternatives)


def _locate(instance: Instance, view: Depth) -> str:
    depth, instance.box3d = view.metres, None
    mask = instance.mask.astype(np.uint8)
    mask = cv2.resize(mask, depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    read = np.isfinite(depth) & (depth > 0) & mask
    area, valid = np.count_nonzero(mask), read & view.valid
    instance.valid_depth_fraction = float(valid.sum() / max(area, 1))
    if valid.sum() < MIN_POINTS or instance.valid_depth_fraction < MIN_VALID_FRACTION:
        if read.sum() > 2 * valid.sum():
            return (
                f"its depth reads {np.median(depth[read]):g} m, outside {MIN_DEPTH:g} to "
                f"{MAX_DEPTH:g} m: 16UC1 must be millimetres, and 32FC1 metres"
            )
        return f"too few of its pixels have depth ({instance.valid_depth_fraction:.0%})"
    surface = surface_pixels(view, mask)
    points = view.points(*some_of(surface, MAX_POINTS))
    if np.isnan(points).any():
        return "the lens distortion in camera_info does not hold at that place in the image"
    if (plane := plane_points(view, mask, MAX_POINTS)) is not None:
        instance.box3d = plane_box(plane, view.up)
        return ""
    support = find_support(view, mask, points)
    if support is None and view.up is None:
        instance.box3d = surface_box(points)
    else:
        outline = outline_points(view, mask, surface)
        instance.box3d = upright_box(view, mask, points, outline, support)
    return ""
