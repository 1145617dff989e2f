"""The shape of the object to be picked, as far as one view tells it, and what lies round it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import cKDTree

from sesame_ros.vision.depth import grown
from sesame_ros.vision.level import NOTHING, Grid, LevelView, thinned, turn_about_z
from sesame_ros.vision.rims import Rim, find_rim

_THINNEST = 0.005  # a masked thing is taken to be this high, though the depth cannot show it
_SPACING = 0.002
_LONGEST_HANDLE = 0.055
_NEAR = 0.2  # metres round the object in which the gripper may meet something


@dataclass
class Body:
    """Points are (n, 3), in a LevelView's frame."""

    mask: np.ndarray  # at the view's size
    seen: np.ndarray
    core: np.ndarray  # those that are surely of it, away from its ragged outline
    points: np.ndarray  # the seen ones, and its hidden back
    fringe: np.ndarray  # what touches its outline, and may be of it
    others: np.ndarray  # all else nearby that is above the ground
    shadows: np.ndarray  # just behind those, where more of them may be hidden
    centre: np.ndarray  # (3,) of its volume
    bottom: float  # the height at which it rests
    gaps: float  # how far apart neighbouring points may be
    rim: Rim | None  # if it is open at the top


def find_body(view: LevelView, mask: np.ndarray) -> Body | None:
    """None if too little of it was read."""
    body = _body_in(view, view.fitted(mask))
    if body and body.rim and (handle := _left_out(view, body, body.rim)).any():
        return _body_in(view, body.mask | handle)
    return body


def _left_out(view: LevelView, body: Body, rim: Rim) -> np.ndarray:
    """The pixels of a handle that the mask has missed: small, off the ground, and touching it."""
    grid, noise = Grid.over(body.seen, 2 * _LONGEST_HANDLE, 0.004), view.noise_at(body.centre)
    pixels = view.solid & ~body.mask & (view.points[..., 2] > body.bottom + noise)
    points = view.points[pixels]
    apart = grid.distances(grid.hull(body.seen))[grid.cells(points)]
    is_outside = grid.holds(points) & (apart > grid.cell)
    labels = cv2.connectedComponents(grid.covered(points[is_outside], 0.008).astype(np.uint8))[1]
    groups, is_handle = labels[grid.cells(points)] * is_outside, np.zeros(len(points), bool)
    for group in np.unique(groups[is_outside & (apart < 2.5 * grid.cell)]):
        heights, reach = points[groups == group, 2], apart[groups == group].max()
        is_aloft = np.count_nonzero(heights < body.bottom + 1.7 * noise) < 3
        if is_aloft and heights.max() < rim.height + 0.015 and 0.012 < reach < _LONGEST_HANDLE:
            is_handle |= groups == group
    pixels[pixels] = is_handle
    return grown(grown(pixels | body.mask, 3), -3) & ~body.mask if is_handle.any() else pixels


def _body_in(view: LevelView, mask: np.ndarray) -> Body | None:
    own = _own_pixels(view, mask)
    if np.count_nonzero(own) < 10:
        return None
    seen = view.points[own]
    middle = np.median(seen, 0)
    noise, pixel = view.noise_at(middle), view.pixel_at(middle)
    if np.percentile(seen[:, 2], 90) < 4 * noise:
        seen = _flat_thing(view, mask, own)
    else:
        seen = np.vstack([seen, _unread(view, mask, own)])
    seen = thinned(seen, _SPACING)
    grid = Grid.over(seen, 0.06, max(0.004, np.ptp(seen, axis=0).max() / 200))
    rim = find_rim(view, grid, mask, seen)
    points = seen if rim else np.vstack([seen, _hidden_back(view, seen)])

    low, high = points.min(0) - _NEAR, points.max(0) + _NEAR
    around = view.solid & ~own & (view.points[..., 2] > noise)
    is_outline = grown(mask, 3)[around]
    others = view.points[around]
    is_near = ((others > low) & (others < high)).all(1)
    others, is_outline = others[is_near], is_outline[is_near]
    is_fringe = is_outline.copy()
    is_fringe[is_outline] = cKDTree(points).query(others[is_outline])[0] < 0.006 + 3 * pixel
    gaps = max(3 * pixel, 2 * _SPACING)
    apart = _without_strays(thinned(others[~is_outline], 2 * _SPACING), 2 * gaps)
    few = thinned(apart, 0.008)
    rays = (few - view.eye) / np.linalg.norm(few - view.eye, axis=1, keepdims=True)
    shadows = np.vstack([few + 0.012 * rays, few + 0.024 * rays])
    inner = grown(mask, -3)
    is_thin = rim or np.count_nonzero(inner) < 0.6 * np.count_nonzero(mask)
    return Body(
        mask,
        seen,
        seen if is_thin else seen[view.under(seen, inner).astype(bool)],
        points,
        others[is_fringe],
        apart,
        shadows,
        _centre(grid, points, gaps, rim),
        _bottom(view, mask, seen, noise),
        gaps,
        rim,
    )


def _own_pixels(view: LevelView, mask: np.ndarray) -> np.ndarray:
    """The mask, less where it spills onto the ground or onto what is behind or before it."""
    own = mask & view.solid
    if np.count_nonzero(own) < 10:
        return own
    points = view.points[own]
    middle = np.median(points, 0)
    noise, pixel = view.noise_at(middle), view.pixel_at(middle)
    is_kept = np.ones(len(points), bool)
    if np.percentile(points[:, 2], 90) >= 4 * noise:
        is_kept = points[:, 2] > noise
    # The outline counts only where it carries on from the inside.
    is_inner = grown(mask, -2)[own] & is_kept
    if is_inner.sum() > 0.4 * len(points):
        apart = cKDTree(points[is_inner][::2]).query(points[~is_inner])[0]
        is_kept[~is_inner] &= apart < 0.008 + 6 * pixel
    width = np.hypot(*np.ptp(np.nonzero(mask), axis=1)) * pixel
    own[own] = is_kept & (np.linalg.norm(points - middle, axis=1) < max(1.5 * width, 0.03))
    return own


def _unread(view: LevelView, mask: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Dark and shiny patches have no depth, and nor do edges: each takes the nearest reading."""
    distances, nearest = cv2.distanceTransformWithLabels(
        (~own).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    pixels = mask & ~own & (~view.valid | (distances < 1.5)) & np.isfinite(view.rays[..., 0])
    points = view.eye + view.rays[pixels] * view.depth.metres[own][nearest[pixels] - 1, None]
    return points[points[:, 2] > 0]


def filled(view: LevelView, body: Body) -> Body:
    """With the walls that are hidden under each top, which a gripper meets if it is tilted."""
    own, spacing = _walls(view, body.points, body.bottom)
    others = _walls(view, body.others, 0.0)[0] if len(body.others) else body.others
    return replace(
        body,
        points=np.vstack([body.points, own]),
        others=np.vstack([body.others, others[cKDTree(body.points).query(others)[0] > 0.015]]),
        gaps=max(body.gaps, 2 * spacing),
    )


def _walls(view: LevelView, tops: np.ndarray, bottom: float) -> tuple[np.ndarray, float]:
    """The skin of all that lies under the points and is not seen to be free; and its spacing."""
    grid = Grid.over(tops, 0.03, max(0.004, np.ptp(tops, axis=0).max() / 50))
    levels = np.arange(bottom + grid.cell, tops[:, 2].max(), grid.cell)
    is_in = grid.heights(tops, 0.02)[..., None] > levels
    x, y, z = np.nonzero(is_in)
    cubes = np.column_stack([np.column_stack([x, y]) * grid.cell + grid.corner, levels[z]])
    if len(cubes):
        is_in[x, y, z] = ~(view.behind(cubes) < -grid.cell)
        cubes = cubes[(is_in & ~binary_erosion(is_in))[x, y, z]]
    return cubes, grid.cell


def _flat_thing(view: LevelView, mask: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Cutlery barely shows in the depth, so its outline comes from the mask."""
    pixels = mask & np.isfinite(view.rays[..., 0]) & (view.rays[..., 2] < -0.05)
    usual = np.median(view.points[own][:, 2])
    heights = np.where(own, view.points[..., 2], usual)[pixels].clip(_THINNEST)
    rays = view.rays[pixels]
    points = view.eye + rays * ((heights - view.eye[2]) / rays[:, 2])[:, None]
    return points if len(points) else view.points[own]


def _hidden_back(view: LevelView, seen: np.ndarray) -> np.ndarray:
    """A rounded top falls away behind its crest as it does before it, if that is out of sight."""
    away = np.median(seen, 0) - view.eye
    turn = turn_about_z(np.arctan2(away[1], away[0]) - np.pi / 2)
    x, y, z = (seen @ turn).T  # y leads away from the camera
    strips = ((x - x.min()) / 0.004).astype(int)

    def greatest(values: np.ndarray) -> np.ndarray:
        most = np.full(strips.max() + 1, NOTHING)
        np.maximum.at(most, strips, values)
        return most[strips]

    top, far = greatest(z), greatest(y)
    is_crest = z > top - 0.003
    mirrored = (
        greatest(np.where(is_crest, y, NOTHING)) - greatest(np.where(is_crest, -y, NOTHING)) - y
    )
    is_new = (mirrored > far) & (mirrored < far + top / 2)
    back = np.column_stack([x, mirrored, z])[is_new] @ turn.T
    return back[view.behind(back) > 0.002] if len(back) else back


def _without_strays(points: np.ndarray, reach: float) -> np.ndarray:
    if not len(points):
        return points
    return points[cKDTree(points).query(points, [4], distance_upper_bound=reach)[0][:, 0] < reach]


def _centre(grid: Grid, points: np.ndarray, gaps: float, rim: Rim | None) -> np.ndarray:
    """Of the volume under the points, or of a vessel's rim."""
    heights, low, high = grid.heights(points, 3 * gaps), points[:, 2].min(), points[:, 2].max()
    is_covered = heights > NOTHING
    weights = heights[is_covered] - low + _THINNEST
    middle = rim.centre if rim else np.average(grid.centres(is_covered), 0, weights)
    return np.append(middle, (low + high) / 2)


def _bottom(view: LevelView, mask: np.ndarray, seen: np.ndarray, noise: float) -> float:
    """0, unless it is seen to stand on something else."""
    lowest = float(np.percentile(seen[:, 2], 0.5))
    ring = view.points[grown(mask, 8) & ~grown(mask, 3) & view.solid]
    if lowest < 2 * noise or not len(ring):
        return min(lowest, 0.0) if lowest < -2 * noise else 0.0
    beneath = ring[(ring[:, 2] < lowest + noise)]
    beneath = beneath[cKDTree(seen[:, :2]).query(beneath[:, :2])[0] < 0.03]
    if len(beneath) < 10:
        return 0.0
    height = float(np.median(beneath[:, 2]))
    return min(height, lowest) if height > noise else 0.0
