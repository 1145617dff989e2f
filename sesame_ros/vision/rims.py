"""Whether a thing is open at the top, as a plate, a mug or a bin is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sesame_ros.vision.level import Grid, LevelView

_SHALLOWEST = 0.007  # metres under the rim


@dataclass(frozen=True)
class Rim:
    height: float
    grid: Grid
    inside: np.ndarray  # the cells within it
    flare: float  # radians by which the wall under it leans outwards

    @property
    def centre(self) -> np.ndarray:
        return self.grid.centres(self.inside).mean(0)


def find_rim(view: LevelView, grid: Grid, mask: np.ndarray, points: np.ndarray) -> Rim | None:
    """A closed ring of the thing's (n, 3) points, below which the camera sees its inside."""
    whole = grid.hull(points)
    from_edge = grid.distances(~whole)
    outer = points[from_edge[grid.cells(points)] < max(0.2 * from_edge.max(), 3 * grid.cell)]
    offsets = outer[:, :2] - grid.centres(whole).mean(0)  # the mask may hold what lies in it too
    sectors = (np.arctan2(*offsets.T) // (np.pi / 6)).astype(int)
    height = np.median([np.percentile(outer[sectors == it, 2], 97) for it in np.unique(sectors)])
    noise = view.noise_at(points[0])
    ring = points[points[:, 2] > height - noise]
    inside = grid.hull(ring)
    inset = grid.distances(~inside)
    from_ring = grid.distances(grid.covered(ring))[inside & (inset < 1.5 * grid.cell)]
    if inside.sum() < 0.6 * whole.sum() or (from_ring < 3 * grid.cell).mean() < 0.6:
        return None
    middle = grid.centres(inset > 0.3 * inset.max())
    probes = np.column_stack([middle, np.full(len(middle), height - _SHALLOWEST)])
    is_free, is_own = view.behind(probes) < 0, view.under(probes, mask).astype(bool)
    # Between the limbs of a drill one sees the table, which no vessel's floor lets through.
    sees_ground = is_free & ~is_own & (view.under(probes, view.points[..., 2]) < noise)
    if (is_free & is_own).mean() < 0.25 or sees_ground.mean() > 0.1:
        return None
    depths, insets = height - points[:, 2], inset[grid.cells(points)]
    upper, lower = (insets[np.abs(depths - depth) < 0.004] for depth in (0.006, 0.026))
    narrowing = np.median(lower) - np.median(upper) if len(upper) and len(lower) else 0.0
    return Rim(float(height), grid, inside, float(np.arctan2(narrowing, 0.02)))
