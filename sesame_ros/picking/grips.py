"""The parts to hold an object by that its shape tells. Small models mask such parts poorly."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from sesame_ros.picking.body import Body
from sesame_ros.vision.depth import grown
from sesame_ros.vision.level import NOTHING, Grid

_SLENDER = 2.2  # a tool's length, over its width
_LONGEST_HEAD = 0.33  # of a tool's length: a longer thick end is the handle, as of a screwdriver
_SHORTEST_HANDLE = 0.012  # metres


def part_by_shape(body: Body, name: str) -> np.ndarray | None:
    """(n, 3) of the seen points; None if the shape does not tell."""
    points, word = body.seen, name.split()[-1].removesuffix("s")
    low, high = np.percentile(points[:, 2], [1, 99])
    if word in ("handle", "grip"):
        is_part = _handle(body)
    elif word in ("rim", "edge", "brim", "lip") and body.rim:
        is_part = body.rim.inside[body.rim.grid.cells(points)]
    elif word == "top":
        is_part = points[:, 2] > high - (high - low) / 4
    else:
        return None
    return points[is_part] if is_part is not None and is_part.sum() >= 10 else None


def _handle(body: Body) -> np.ndarray | None:
    points = body.seen
    flat = points[:, :2] - points[:, :2].mean(0)
    across, along = (flat @ np.linalg.eigh(flat.T @ flat)[1]).T
    grid = Grid.over(body.points, 0.03, max(0.002, np.ptp(along) / 200))
    heights = grid.heights(points, 2 * body.gaps)
    is_lying = points[:, 2].max() - body.bottom < np.ptp(along) / 2
    if is_lying and np.ptp(along) > _SLENDER * np.ptp(across) and not body.rim:
        return _handle_of_a_tool(along, across, points[:, 2] - body.bottom)

    covered = binary_fill_holes(heights > NOTHING)
    if rim := body.rim:
        covered[grid.cells(rim.grid.centres(rim.inside))] = True
        covered = grown(grown(covered, 2), -2)
    insets = grid.distances(~covered)
    radius = insets.max()

    def narrower_than(half_width: float) -> tuple[np.ndarray, float]:
        """The largest piece that is, and how far it reaches from the rest."""
        from_rest = grid.distances(insets > half_width) - half_width
        labels = cv2.connectedComponents((covered & (from_rest > 0.005)).astype(np.uint8))[1]
        sizes = np.bincount(labels.ravel(), minlength=2)
        piece = labels == 1 + sizes[1:].argmax()
        return piece, from_rest[piece].max(initial=0)

    if rim or covered.sum() * grid.cell**2 < 1.5 * np.pi * radius**2:  # round, as a mug or a pan
        piece, length = narrower_than(0.8 * radius)
        return piece[grid.cells(points)] if length > _SHORTEST_HANDLE else None
    for half_width in np.arange(0.012, 0.9 * radius, 0.002) if is_lying else ():
        piece = narrower_than(half_width)[0]
        if piece.sum() * grid.cell**2 > 4 * half_width**2:  # the narrowest limb, as of a drill
            return piece[grid.cells(points)]
    return None


def _handle_of_a_tool(
    along: np.ndarray, across: np.ndarray, heights: np.ndarray
) -> np.ndarray | None:
    """By the area of its cross-section, from end to end."""
    slices = (19.999 * (along - along.min()) / np.ptp(along)).astype(int)
    areas = np.zeros(20)
    for index in np.unique(slices):
        areas[index] = np.ptp(across[slices == index]) * np.median(heights[slices == index])
    thin, thick = np.percentile(areas, [25, 95])
    if thick < 1.5 * thin:
        return None
    is_thick = areas > (thin + thick) / 2
    if is_thick.mean() > _LONGEST_HEAD:
        return is_thick[slices]
    return ~np.convolve(is_thick, [1, 1, 1], "same").astype(bool)[slices]
