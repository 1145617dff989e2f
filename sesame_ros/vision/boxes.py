"""A box round a whole object, of which one side is seen.

The hidden side is taken to mirror the seen one through the object's vertical axis, as it does for
a carton, a can or a bottle, and to reach down to the supporting plane. Nothing is added where the
camera would have seen it.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sesame_ros.answer import Box3D
from sesame_ros.vision.depth import Depth, grown, some_of
from sesame_ros.vision.poses import quaternion_of
from sesame_ros.vision.support import Plane, depth_noise

_MIN_SIZE = 0.005
_YAWS = np.radians(np.arange(0, 90, 1.5))
_HIDDEN_ENOUGH = 0.9  # of a guess's points must lie behind the silhouette
_FLAT = 0.2  # a footprint this much thinner than wide is a lone face


def surface_box(points: np.ndarray) -> Box3D:
    """Round the (n, 3) points alone, along their principal axes."""
    mean = points.mean(0)
    axes = np.linalg.eigh((points - mean).T @ (points - mean))[1]
    low, high = np.percentile(points @ axes, [1, 99], axis=0)
    return _box(axes, low, high, points, None)


def plane_box(points: np.ndarray, up: np.ndarray | None) -> Box3D:
    """The least rectangle round (n, 3) points of one plane."""
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    axes = axes @ _turn(_yaw((points @ axes)[:: len(points) // 1500 + 1, :2], None)[0])
    low, high = np.percentile(points @ axes, [0.5, 99.5], axis=0)
    return _box(axes, low, high, points, up)


def upright_box(
    depth: Depth, mask: np.ndarray, points: np.ndarray, outline: np.ndarray, support: Plane | None
) -> Box3D:
    """Needs `depth.up` or `support`. `points` were read; `outline` adds the silhouette's."""
    up = support.normal if support and depth.up is None else depth.up
    assert up is not None
    middle = np.median(points, 0)
    noise, is_flat = depth_noise(middle[2]), False
    if support:
        is_above = support.heights(points) > noise
        if not (is_flat := is_above.mean() < 0.3):  # a sheet of paper is all within the noise
            points, outline = points[is_above], outline[support.heights(outline) > noise]
    # A level frame: across the line of sight, away from the camera, and up.
    across = np.cross(middle, up)
    across = across if np.linalg.norm(across) > 1e-3 else np.cross([0, 1, 0], up)
    across /= np.linalg.norm(across)
    level = np.column_stack([across, np.cross(up, across), up])
    read, seen = points @ level, np.vstack([points, outline]) @ level
    bottom, top = np.percentile(seen[:, 2], [0.3, 99.7])
    if support:
        floor = float(middle @ up - support.heights(middle) / (support.normal @ up))
        if bottom - floor < 3 * noise + 0.01 or _base_is_hidden(depth, mask, points, up):
            bottom = min(floor, top)

    silhouette = grown(mask, rim := max(mask.shape[1] // 200, 1))
    rows, columns = some_of(grown(silhouette, 2 * rim) & ~grown(silhouette, rim), 300)
    around = depth.points(rows, columns)[depth.valid[rows, columns]] if len(rows) else points[:0]
    around = around @ level if len(around) > len(rows) / 2 else around[:0]

    def is_hidden(guess: np.ndarray) -> bool:
        return bool(depth.under(guess @ level.T, silhouette).mean() >= _HIDDEN_ENOUGH)

    read = read[:: len(read) // 1500 + 1]
    is_side = read[:, 2] < top - max(0.15 * (top - bottom), 2 * noise)
    sides = read[is_side] if is_side.sum() > max(0.2 * len(read), 20) and not is_flat else None
    yaw, misfit = _yaw(read[:, :2], None if sides is None else sides[:, :2])
    back = None if sides is None else _hidden_side(sides, seen, around, yaw, misfit, is_hidden)
    turn = _turn(yaw)
    low, high = np.percentile(seen @ turn, [0.5, 99.5], axis=0)
    if back is not None:
        least, most = np.percentile(back @ turn, [1, 99], axis=0)
        low, high = np.minimum(low, least), np.maximum(high, most)
    low[2], high[2] = bottom, top
    return _box(level @ turn, low, high, points, up)


def _base_is_hidden(depth: Depth, mask: np.ndarray, points: np.ndarray, up: np.ndarray) -> bool:
    """Whether the space just under the lowest points is out of sight, rather than air or a box."""
    heights = points @ up
    lowest = points[heights <= np.percentile(heights, 4)]
    noise = depth_noise(lowest[0, 2])
    is_own = depth.under(lowest - up * (0.008 + 2 * noise), mask) > 0
    # What it stands on meets its base, where what hides the base is some way nearer.
    probes = lowest - up * (0.002 + noise)
    read = depth.under(probes, depth.metres)
    lead = np.where(read > 0, probes[:, 2] - read, 0)
    slope = np.maximum(-(lowest @ up) / np.linalg.norm(lowest, axis=1), 0.15)
    return bool((is_own | (lead > 0.02 + (0.002 + 2 * noise) / slope)).mean() > 0.5)


def _turn(yaw: float) -> np.ndarray:
    return np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])


def _yaw(footprint: np.ndarray, sides: np.ndarray | None) -> tuple[float, float]:
    """The turn of the rectangle that the sides hug, and their mean distance from it.

    Least area would not do for sides alone: two faces make a triangle, which fits two ways.
    """
    cos, sin = np.cos(_YAWS), np.sin(_YAWS)
    axes = np.array([[cos, -sin], [sin, cos]])
    along = np.einsum("ni,ijy->njy", footprint if sides is None else sides, axes)
    low, high = np.percentile(along, [2, 98], axis=0)
    if sides is None:
        return float(_YAWS[(high - low).prod(0).argmin()]), 0.0
    # Only the edges that face the camera can be seen.
    near = np.where(np.abs(low) < np.abs(high), low, high)
    misfits = np.abs(along - near).min(1).mean(0)
    return float(_YAWS[misfits.argmin()]), float(misfits.min())


def _hidden_side(
    sides: np.ndarray,
    seen: np.ndarray,
    around: np.ndarray,
    yaw: float,
    misfit: float,
    is_hidden: Callable[[np.ndarray], bool],
) -> np.ndarray | None:
    """(n, 3) points of the back, in the level frame: of a round thing, a lone face, or another."""
    # The lower part, since bottles narrow towards the top.
    ceiling = np.percentile(sides[:, 2], 65)
    body, outline = sides[sides[:, 2] <= ceiling], seen[seen[:, 2] <= ceiling]
    order = np.argsort(outline[:, 0] / np.linalg.norm(outline[:, :2], axis=1))
    few = max(len(order) // 100, 2)
    left, right = (np.median(outline[end, :2], 0) for end in (order[:few], order[-few:]))
    width, guesses = float(np.linalg.norm(right - left)), []

    centre, radius, off_circle = _circle(body[:, :2])
    is_convex = centre[1] > np.median(body[:, 1])
    if is_convex and off_circle < misfit and 0.35 * width < radius < 0.65 * width:
        guesses.append(centre)
    if np.ptp(np.percentile(body @ _turn(yaw)[:, :2], [5, 95], axis=0), axis=0).min() > (
        _FLAT * width
    ):
        guesses.append((left + right) / 2)
    for axis in guesses:
        back = np.column_stack([2 * axis - body[:, :2], body[:, 2]])
        if is_hidden(back):
            return back
    if guesses:
        return None
    # A lone face is given at most half its narrower side as depth, and less if that would show,
    # or would reach into what is all round it, as a picture's wall is.
    away = np.append((right - left) @ [[0, 1], [-1, 0]], 0) / max(width, 1e-6)
    rim = seen[seen[:, 2] >= np.percentile(seen[:, 2], 95)]
    room = np.nanpercentile(around @ away, 75) - np.median(sides @ away) if len(around) else np.inf
    for share in (0.5, 0.35, 0.2):
        shift = away * np.clip(room, 0, share * min(width, np.ptp(seen[:, 2])))
        if is_hidden(sides + shift) and is_hidden(rim + shift):
            return sides + shift
    return None


def _circle(points: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The centre and radius that fit (n, 2) points, and their mean distance from it."""
    mean = points.mean(0)
    near = points - mean
    # The algebraic fit favours small circles, which a few geometric steps then mend.
    terms = np.column_stack([2 * near, np.ones(len(near))])
    centre = np.linalg.lstsq(terms, (near**2).sum(1), rcond=None)[0][:2]
    for _ in range(4):
        distances = np.linalg.norm(near - centre, axis=1) + 1e-9
        slopes = (near - centre) / distances[:, None]
        errors = distances - distances.mean()
        centre = centre + np.linalg.lstsq(slopes - slopes.mean(0), errors, rcond=None)[0]
    distances = np.linalg.norm(near - centre, axis=1)
    return (
        centre + mean,
        float(distances.mean()),
        float(np.abs(distances - distances.mean()).mean()),
    )


def _box(
    axes: np.ndarray, low: np.ndarray, high: np.ndarray, points: np.ndarray, up: np.ndarray | None
) -> Box3D:
    """From its bounds along the columns of `axes`, which are reordered longest first."""
    centre, order = axes @ ((low + high) / 2), np.argsort(low - high)
    axes = axes[:, order]
    # Axes have no sign. Fix one, so that a still object keeps its orientation.
    axes[:, 0] *= np.sign(axes[np.abs(axes[:, 0]).argmax(), 0])
    axes[:, 2] *= 1 if axes[:, 2] @ centre >= 0 else -1
    axes[:, 1] = np.cross(axes[:, 2], axes[:, 0])
    size = np.maximum(high - low, _MIN_SIZE)[order]
    return Box3D(centre, quaternion_of(axes), size, points.astype(np.float32), up)
