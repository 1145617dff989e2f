"""Where something could be put down: on, in or beside a masked thing, which is the anchor."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from sesame_ros.vision.depth import Depth, grown
from sesame_ros.vision.level import NOTHING, Grid, LevelView, ground_under, thinned
from sesame_ros.vision.rims import Rim, find_rim
from sesame_ros.vision.support import largest_plane

# In a LevelView's frame, so left is the image's left, and front is towards the camera.
SIDES = {"near": None, "left": (-1, 0), "right": (1, 0), "front": (0, -1), "behind": (0, 1)}
RELATIONS = ("on", "in", *SIDES)
_BESIDE = 0.35  # metres from the anchor that are still beside it
_CONE = np.cos(np.radians(40))
_CELL, _MOST_CELLS = 0.005, 300
_STEEPEST = np.tan(np.radians(6))
_SMALLEST_SPOT, _LARGEST_SPOT = 0.03, 0.12  # radii


@dataclass
class Surface:
    """Maps over `grid`, in a LevelView's frame."""

    grid: Grid
    heights: np.ndarray  # at which something would rest
    free: np.ndarray  # seen, level or within a rim, and with nothing on it
    outline: np.ndarray  # all of it, free or not
    tops: np.ndarray  # the height of what is in the way, on it or round it; else NOTHING
    is_hollow: bool = False
    anchor: np.ndarray | None = None  # the cells of what it lies beside
    side: tuple[int, int] | None = None  # of the anchor, on which it is wanted

    def alignment(self, places: np.ndarray) -> np.ndarray:
        """Of (n, 2) places: 1 squarely on the wanted side, and under 0 if not on it."""
        if self.anchor is None or self.side is None:
            return np.ones(len(places))
        offsets = places - self.grid.centres(self.anchor).mean(0)
        cosines = offsets @ self.side / np.linalg.norm(offsets, axis=1).clip(1e-6)
        return (cosines - _CONE) / (1 - _CONE)


def find_surfaces(
    view: LevelView,
    anchor: np.ndarray,
    relation: str,
    headroom: float,
    taken: np.ndarray | None = None,
) -> list[Surface]:
    """`relation` is one of RELATIONS. What is over `headroom` above a surface is not in the way.

    `taken` masks a thing that is never free space, however flat it is.
    """
    mask = view.fitted(anchor)
    taken = np.zeros_like(mask) if taken is None else grown(view.fitted(taken), 1)
    own = view.solid & mask & ~taken
    points = _anchor_points(view, own)
    if len(points) < 20:
        return []
    noise = view.noise_at(np.median(points, 0))
    if relation in SIDES:
        grid = _grid(view, points, _BESIDE)
        raised = points[points[:, 2] > points[:, 2].min() + noise]
        cells = grid.hull(raised if len(raised) > len(points) / 2 else points)
        around = thinned(view.points[view.solid & ~mask & ~taken], _CELL)
        around = around[grid.holds(around) & (around[:, 2] < points[:, 2].min() + 2 * noise)]
        near = grid.distances(cells) < _BESIDE
        return [
            replace(each, free=each.free & near & ~cells, anchor=cells, side=SIDES[relation])
            for each in _level_surfaces(view, grid, around, noise, headroom)
        ]
    grid = _grid(view, points, 0.15)
    if rim := find_rim(view, grid, mask, points):
        return [_within_rim(view, rim, mask & ~taken, points, headroom)]
    surfaces = _level_surfaces(view, grid, points, noise, headroom)
    if relation == "in":  # as of a shelf or an open oven: there is more of it above
        top = np.percentile(points[:, 2], 98)
        return [each for each in surfaces if each.heights[each.outline].mean() < top - 0.04]
    return surfaces


def empty_spot(depth: Depth, anchor: np.ndarray, relation: str = "on") -> np.ndarray | None:
    """The mask of the roomiest free, level disc there, at the anchor mask's size; None if full."""
    if relation not in RELATIONS or not (view := view_of(depth, anchor, relation)):
        return None
    best, roomiest = None, 0.0
    for surface in find_surfaces(view, anchor, relation, headroom=0.1):
        grid = surface.grid
        centres = grid.centres(surface.free)
        radii = grid.distances(~surface.free)[surface.free].clip(0, _LARGEST_SPOT)
        wanted = grid.centres(surface.free if surface.anchor is None else surface.anchor)
        fits = (radii >= _SMALLEST_SPOT) & (surface.alignment(centres) > 0)
        if fits.any():
            merits = fits * radii / (1 + np.linalg.norm(centres - wanted.mean(0), axis=1))
            if merits.max() > roomiest:
                roomiest, index = merits.max(), merits.argmax()
                best = surface, centres[index], radii[index] - grid.cell
    if not best:
        return None
    surface, centre, radius = best
    points = view.points[view.valid]
    is_in = np.linalg.norm(points[:, :2] - centre, axis=1) < radius
    is_in &= np.abs(points[:, 2] - surface.heights[surface.grid.cells(points)]) < 0.02
    spot = np.zeros(view.valid.shape, np.uint8)
    spot[view.valid] = is_in
    spot = cv2.morphologyEx(spot, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    spot = cv2.resize(spot, anchor.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    return spot if spot.any() else None


def view_of(depth: Depth, anchor: np.ndarray, relation: str) -> LevelView | None:
    """Levelled by the anchor's own top, if it is a table, or else by what it stands on."""
    if relation == "on":
        size = depth.metres.shape[::-1]
        mask = cv2.resize(anchor.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        top = largest_plane(depth, mask)
        if top and (depth.up is not None or top.could_be_level):
            return LevelView(depth, top)
    ground = ground_under(depth, anchor)
    return LevelView(depth, ground[0]) if ground else None


def _anchor_points(view: LevelView, own: np.ndarray) -> np.ndarray:
    """Less the mask's outline, where that has slipped onto something else."""
    inner = grown(own, -2)
    if np.count_nonzero(inner) < 0.3 * np.count_nonzero(own) or not inner.any():
        return view.points[own]
    points, edge = thinned(view.points[inner], _CELL / 2), view.points[own & ~inner]
    reach = 0.004 + 5 * view.pixel_at(np.median(points, 0))
    return np.vstack(
        [points, edge[cKDTree(points).query(edge, distance_upper_bound=reach)[0] < reach]]
    )


def _grid(view: LevelView, points: np.ndarray, margin: float) -> Grid:
    bounds = np.percentile(points, [0.1, 99.9], axis=0)
    side = np.ptp(bounds[:, :2], axis=0).max() + 2 * margin
    return Grid.over(bounds, margin, max(_CELL, side / _MOST_CELLS))


def _level_surfaces(
    view: LevelView, grid: Grid, points: np.ndarray, noise: float, headroom: float
) -> list[Surface]:
    """Up to three layers in which the points lie, as the shelves of a bookcase."""
    surfaces, scene = [], view.points[view.solid]
    scene = scene[grid.holds(scene)]
    everywhere = grid.centres(np.ones(grid.shape, bool))
    for _ in range(3):
        if len(points) < 20:
            break
        plane = _fullest_layer(thinned(points, 2 * grid.cell), noise)
        is_on = np.abs(points[:, 2] - _height_on(plane, points)) < noise
        layer, points = points[is_on], points[~is_on]
        if len(layer) < 20:
            break
        above = scene[:, 2] - _height_on(plane, scene)
        tops = grid.heights(scene[(above > 1.3 * noise) & (above < headroom)])
        tops = _without_specks(tops)
        slope = max(abs(layer[0, 2] - view.eye[2]) / np.linalg.norm(layer[0] - view.eye), 0.2)
        seen = grid.covered(layer, max(2 * view.pixel_at(layer[0]) / slope, 2 * grid.cell))
        seen = grown(grown(seen, -1), 1)  # a wall leaves a line in every layer
        if seen.any():
            heights = _height_on(plane, everywhere).reshape(grid.shape)
            outline = grid.hull(grid.centres(seen))
            surfaces.append(Surface(grid, heights, seen & (tops == NOTHING), outline, tops))
    return surfaces


def _fullest_layer(points: np.ndarray, noise: float) -> np.ndarray:
    """a, b, c of z = ax + by + c, which may lean a little, since gravity is an estimate."""
    heights = np.sort(points[:, 2])
    counts = np.searchsorted(heights, heights + 2 * noise) - np.arange(len(heights))
    plane = np.array([0, 0, heights[counts.argmax() + counts.max() // 2]])
    for _ in range(3):
        layer = points[np.abs(points[:, 2] - _height_on(plane, points)) < noise]
        terms = np.column_stack([layer[:, :2], np.ones(len(layer))])
        fitted = np.linalg.lstsq(terms, layer[:, 2], rcond=None)[0]
        plane = fitted if np.hypot(*fitted[:2]) < _STEEPEST else plane
    return plane


def _height_on(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points[:, :2] @ plane[:2] + plane[2]


def _without_specks(tops: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((tops > NOTHING).astype(np.uint8))
    return np.where(stats[labels, cv2.CC_STAT_AREA] > 3, tops, NOTHING)


def _within_rim(
    view: LevelView, rim: Rim, mask: np.ndarray, points: np.ndarray, headroom: float
) -> Surface:
    grid, outline, top = rim.grid, rim.inside, rim.height
    inset, noise = grid.distances(~outline), view.noise_at(points[0])
    heights = _inner_heights(grid, points, outline, inset)
    cells = np.column_stack([grid.centres(outline), heights[outline]])
    free = outline.copy()
    free[outline] = view.under(cells, grown(mask, 3)).astype(bool)  # its own wall may hide it
    scene = view.points[view.solid & ~grown(mask, 2)]
    scene = scene[grid.holds(scene)]
    floor = np.where(outline, heights, top)[grid.cells(scene)]
    tops = _without_specks(
        grid.heights(scene[(scene[:, 2] > floor + noise) & (scene[:, 2] < top + headroom)])
    )
    # What lies in it may be within its mask too.
    wide = np.ones((round(0.12 / grid.cell) | 1,) * 2, np.uint8)
    smooth = cv2.morphologyEx(
        np.where(outline, heights, top + 1).astype(np.float32), cv2.MORPH_OPEN, wide
    )
    is_bump = (heights - smooth > 0.01 + noise) & (inset > 0.02)
    tops = np.maximum(tops, np.where(is_bump, heights, NOTHING))
    return Surface(
        grid, np.where(outline, heights, top), free & (tops == NOTHING), outline, tops, True
    )


def _inner_heights(
    grid: Grid, points: np.ndarray, outline: np.ndarray, inset: np.ndarray
) -> np.ndarray:
    """A hidden part is as deep as the seen parts that are as far from the rim, or else the base."""
    heights = grid.heights(points, 2 * grid.cell)
    is_seen, rings = outline & (heights > NOTHING), np.rint(inset / grid.cell).astype(int)
    base = float(points[:, 2].min())
    for ring in range(1, rings.max() + 1):
        known = heights[is_seen & (rings == ring)]
        heights[~is_seen & (rings == ring)] = np.median(known) if len(known) > 3 else base
    return heights
