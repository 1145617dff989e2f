"""Ranked grasps: from above where that is good, and tilted or from the side where it is not."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from sesame_ros.picking.body import Body, filled
from sesame_ros.picking.gripper import Grasp, Gripper
from sesame_ros.picking.grips import part_by_shape
from sesame_ros.picking.pinches import Pinches, find_pinches, find_scoop
from sesame_ros.vision.level import LevelView

MOST_GRASPS = 10
_GOOD_ENOUGH = 0.3  # a score with which no further tilt is tried
_WORST = 0.02
_OFF_THE_HANDLE = 0.55  # of the score, if it has one
_FLARED = 15  # degrees
_EACH_WAY = 12  # candidates kept of each rotation
_DISTINCT, _DISTINCT_TURN = 0.015, np.cos(np.radians(20))
_LARGEST = 1.0  # metres across
_COARSEST = 0.025  # metres between its points
_SHALLOW = 0.04  # metres: a vessel with a lower rim is a plate
Find = Callable[[Body, np.ndarray | None, Gripper, np.ndarray], Pinches]


class NoGrasp(Exception):
    """Its message says why."""


def find_grasps(
    view: LevelView, body: Body, gripper: Gripper, part: np.ndarray | None = None
) -> list[Grasp]:
    """Best first, in the view's frame, and never empty. `part` (n, 3) is where to take hold."""
    if np.ptp(body.points if part is None else part, axis=0).max() > _LARGEST:
        raise NoGrasp(f"it is over {_LARGEST:g} m across")
    if body.gaps > _COARSEST:
        raise NoGrasp("it is too far away for the depth to show its shape")
    handle = part_by_shape(body, "handle") if part is None else None
    near_handle = None if handle is None else cKDTree(handle[:, :2])
    grasps: list[Grasp] = []
    for preference, find, shape, rotations in _ways(view, body):
        if any(grasp.score > _GOOD_ENOUGH * preference for grasp in grasps):
            break
        for rotation in rotations:
            pinches = find(shape(), part, gripper, rotation)
            best = np.argsort(-pinches.scores)[:_EACH_WAY]
            poses = np.tile(np.eye(4), (len(best), 1, 1))
            poses[:, :3, :3], poses[:, :3, 3] = rotation, pinches.positions[best]
            scores = preference * pinches.scores[best] * _seen_clear(view, gripper, poses)
            if near_handle is not None and len(best):
                is_on_it = near_handle.query(poses[:, :2, 3])[0] < gripper.finger_width / 3
                scores *= np.where(is_on_it, 1, _OFF_THE_HANDLE)
            grasps += map(Grasp, poses, pinches.widths[best].tolist(), scores.tolist())
    if chosen := _distinct([grasp for grasp in grasps if grasp.score > _WORST]):
        return chosen
    alone = replace(body, others=body.others[:0], fringe=body.fringe[:0])
    from_above = _tilted("Y", 0, np.arange(0, 180, 20))
    if any(
        find_pinches(alone, part, gripper, each).scores.max(initial=0) > _WORST
        for each in from_above
    ):
        raise NoGrasp("there is no room for the gripper round it")
    raise NoGrasp(f"it is too wide for a gripper that opens {1000 * gripper.opening:g} mm")


def _ways(
    view: LevelView, body: Body
) -> Iterator[tuple[float, Find, Callable[[], Body], np.ndarray]]:
    """Groups of the gripper's rotations, each with how much it is liked and how it is searched."""
    ahead = np.degrees(np.arctan2(*(body.centre - view.eye)[1::-1]))
    round_about = ahead + np.arange(0, 360, 30)
    solid = cache(lambda: filled(view, body))
    if (rim := body.rim) and rim.height - body.bottom < _SHALLOW:
        yield 1.0, find_scoop, lambda: body, _tilted("X", 25, round_about)
    yield 1.0, find_pinches, lambda: body, _tilted("Y", 0, ahead + np.arange(-90, 90, 10))
    if rim and (flare := np.degrees(rim.flare)) > _FLARED:
        # Along a bowl's wall, so that it does not tip as the fingers close.
        yield 1.0, find_pinches, lambda: body, _tilted("X", min(flare, 30), round_about)
    yield 0.7, find_pinches, solid, _tilted("Y", -30, round_about)  # past a tall neighbour
    # From the side. The far one is hidden, and the robot is on the near one.
    yield 0.6, find_pinches, solid, _tilted("Y", -70, ahead + np.arange(-60, 61, 15))


def _tilted(axis: str, tilt: float, headings: np.ndarray) -> np.ndarray:
    """(n, 3, 3): pointing down, but for a tilt about the gripper's own axis. In degrees."""
    turns = [(heading, tilt) for heading in headings]
    return Rotation.from_euler(f"Z{axis}", turns, degrees=True).as_matrix() * (1, -1, -1)


def _seen_clear(view: LevelView, gripper: Gripper, poses: np.ndarray) -> np.ndarray:
    """Up to 1. Space just behind a surface is likely to be inside the thing that it belongs to."""
    if not len(poses):
        return np.empty(0)
    fingers = gripper.fingers()
    probes = np.vstack([*fingers, gripper.palm()])
    points = probes @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    behind = view.behind(points.reshape(-1, 3)).reshape(len(poses), -1)
    risk = np.nan_to_num(np.interp(behind, (0, 0.005, 0.04, 0.15), (0, 1, 0.7, 0.35)), nan=0.15)
    each_part = np.split(risk, [fingers.shape[1], 2 * fingers.shape[1]], axis=1)
    return np.prod([1 - 0.6 * part.mean(1) for part in each_part], axis=0)


def _distinct(grasps: list[Grasp]) -> list[Grasp]:
    chosen: list[Grasp] = []
    for grasp in sorted(grasps, key=lambda each: -each.score):
        if len(chosen) < MOST_GRASPS and not any(_alike(grasp.pose, it.pose) for it in chosen):
            chosen.append(grasp)
    return chosen


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    cosines = np.abs((one[:3, 1:3] * other[:3, 1:3]).sum(0))
    return bool(np.linalg.norm((one - other)[:3, 3]) < _DISTINCT and cosines.min() > _DISTINCT_TURN)
