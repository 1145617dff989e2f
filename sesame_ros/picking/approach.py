"""Poses for a robot's base: from which to reach an object, and from which to look next.

A pose is x, y and the heading about z, in the floor plan's frame. Lists are (n, 3), best first.
"""

from __future__ import annotations

import numpy as np

from sesame_ros.answer import Box3D
from sesame_ros.picking.floor_plan import SIGHT, FloorPlan
from sesame_ros.vision.depth import grown
from sesame_ros.vision.poses import rotation_of

REACH = 0.7  # metres
MOST_POSES = 5
_CLOSE_LOOK = 1.0  # metres
_NEW_ANGLE = np.radians(35)  # off the line along which a doubtful thing was seen
_BEARINGS = np.radians(np.arange(-85, 86, 5))
_SHARES = np.array([1.0, 0.9, 0.8, 0.7, 0.6])  # of the reach
_HELD_BY_ITS_MIDDLE = 0.15  # a larger thing is reached at its edge
_DISTINCT = 0.2
_HEADINGS, _RAYS_A_HEADING = 12, 4
_MOST_STANDS = 150
_WORTH_A_LOOK = 0.5  # square metres


def poses_to_reach(plan: FloorPlan, box: Box3D, seen_from: np.ndarray, reach: float) -> np.ndarray:
    """They face it from within `reach`, on the side of the camera position `seen_from`."""
    return _facing(plan, box, seen_from, reach * _SHARES, np.abs(_BEARINGS))


def poses_to_check(plan: FloorPlan, box: Box3D, seen_from: np.ndarray) -> np.ndarray:
    """They show a doubtful thing from near by, and from another angle."""
    distances = _CLOSE_LOOK * np.array([1.0, 0.8, 1.25, 1.5, 2.0])
    return _facing(plan, box, seen_from, distances, np.abs(np.abs(_BEARINGS) - _NEW_ANGLE))


def _facing(
    plan: FloorPlan, box: Box3D, seen_from: np.ndarray, distances: np.ndarray, dislike: np.ndarray
) -> np.ndarray:
    """`distances` are in order of preference, and `dislike` has a cost for each of the bearings."""
    centre = box.centre[:2]
    bearings = np.arctan2(*(seen_from[:2] - centre)[::-1]) + _BEARINGS
    outwards = np.column_stack([np.cos(bearings), np.sin(bearings)])
    along_axes = np.abs(outwards @ rotation_of(box.orientation)[:2]).clip(1e-6)
    edges = ((box.size / 2 / along_axes).min(1) - _HELD_BY_ITS_MIDDLE).clip(0)
    places = (centre + (edges + distances[:, None])[..., None] * outwards).reshape(-1, 2)
    costs = (dislike + 0.1 * np.arange(len(distances))[:, None]).ravel() + plan.cost(places)
    headings = np.arctan2(*(centre - places).T[::-1])

    chosen: list[list[float]] = []
    while len(chosen) < MOST_POSES and np.isfinite(costs[best := costs.argmin()]):
        chosen.append([*places[best], headings[best]])
        costs[np.linalg.norm(places - places[best], axis=1) < _DISTINCT] = np.inf
    return np.reshape(chosen, (-1, 3))


def poses_to_explore(plan: FloorPlan) -> np.ndarray:
    """Each shows much that no view has, nor the poses before it. Near ones are preferred."""
    grid, stands = plan.grid, _stands(plan)
    angles = np.linspace(0, 2 * np.pi, _HEADINGS * _RAYS_A_HEADING, endpoint=False)
    ranges = np.arange(0.5, SIGHT, _DISTINCT / 2)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * ranges[:, None]
    places = stands[:, None, None] + rays  # (stands, angles, ranges, 2)
    is_blocked = plan.is_wall(places)
    if plan.costmap:
        is_blocked |= plan.costmap.at(places) == 100
    areas = (is_blocked.cumsum(2) == 0) * ranges * (ranges[1] - ranges[0]) * angles[1]
    headings = angles[::_RAYS_A_HEADING]
    in_view = np.cos(angles - headings[:, None]) > np.cos(plan.half_angle)
    effort = (
        1 + 0.3 * np.linalg.norm(stands - plan.eyes[-1, :2], axis=1) + plan.cost(stands).clip(0, 1)
    )

    seen, cells = plan.seen.copy(), grid.cells(places)
    chosen: list[list[float]] = []
    while len(stands) and len(chosen) < MOST_POSES:
        gains = (areas * ~seen[cells]).sum(2) @ in_view.T
        merits = (gains > _WORTH_A_LOOK) * gains / effort[:, None]
        if not merits.any():
            break
        stand, heading = np.unravel_index(merits.argmax(), merits.shape)
        chosen.append([*stands[stand], float(headings[heading])])
        shown = in_view[heading][:, None] & (areas[stand] > 0)
        new = np.zeros_like(seen)
        new[grid.cells(places[stand][shown])] = True
        seen |= grown(new, 2)
    return np.reshape(chosen, (-1, 3))


def _stands(plan: FloorPlan) -> np.ndarray:
    """(n, 2) free places: where the robot has been, and where it is known that it could be."""
    is_known = np.ones_like(plan.seen) if plan.costmap else plan.seen
    places = plan.grid.centres(is_known)
    places = np.random.default_rng(0).permutation(places[np.isfinite(plan.cost(places))])
    visited = plan.eyes[:: -(len(plan.eyes) // 30 + 1), :2]
    visited = visited[np.isfinite(plan.cost(visited))] if plan.costmap else visited
    return np.vstack([visited, places])[:_MOST_STANDS]
