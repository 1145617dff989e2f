"""Ranked places on a free surface, where the object fits and the gripper can let go of it."""

from __future__ import annotations

import cv2
import numpy as np

from sesame_ros.picking.body import Body
from sesame_ros.picking.gripper import Grasp, Gripper
from sesame_ros.vision.free_space import Surface
from sesame_ros.vision.level import Grid, turn_about_z
from sesame_ros.vision.poses import moved

MOST_PLACES = 5
_TURNS = np.radians([0, 30, -30, 60, -60, 90, 180])
_LEAST_GAP, _ROOMY = 0.008, 0.06  # metres to whatever else is there
_NEXT_TO, _TOO_FAR = 0.04, 0.16  # gaps to an anchor
_LEAST_HELD = 0.75  # of a footprint that overhangs a small surface, as a hammer does a plate
_CENTRED = 0.025  # how near that surface's middle it must then be
_MOST_SPOTS = 700
_DISTINCT = 0.03


def find_places(
    body: Body, surfaces: list[Surface], gripper: Gripper, grasp: Grasp | None
) -> list[np.ndarray]:
    """Best first: (4, 4) motions that take the object from where it is to where it would rest."""
    footprint = _footprint(body)
    hand = np.vstack([*gripper.fingers(), gripper.palm()])
    hand = moved(hand, grasp.pose) - (*body.centre[:2], body.bottom) if grasp else hand[:0]
    options = [np.empty((0, 5))]
    for surface in surfaces:
        fitter = _Fitter(surface, body.centre[:2])
        for angle in _TURNS:
            turn = turn_about_z(angle)
            spots, costs = fitter.fit(footprint @ turn[:2, :2].T, hand @ turn.T)
            costs += 0.5 * bool(angle) + 0.1 * abs(angle)
            options.append(np.column_stack([spots, np.full(len(spots), angle), costs]))
            if not angle and (costs < 0.5).sum() > 10 * MOST_PLACES:
                break
    left = np.vstack(options)
    motions: list[np.ndarray] = []
    while len(left) and len(motions) < MOST_PLACES:
        *spot, angle, _ = left[left[:, 4].argmin()]
        motion = np.eye(4)
        motion[:3, :3] = turn_about_z(angle)
        motion[:3, 3] = spot - motion[:3, :3] @ (*body.centre[:2], body.bottom)
        motions.append(motion)
        left = left[np.linalg.norm(left[:, :3] - spot, axis=1) > _DISTINCT]
    return motions


def _footprint(body: Body) -> np.ndarray:
    """(n, 2) points, evenly spread over what it covers, from its centre."""
    side = np.ptp(body.points[:, :2], axis=0).max()
    grid = Grid.over(body.points, side / 2 + 0.02, max(0.007, side / 18))
    return grid.centres(grid.covered(body.points, side / 2)) - body.centre[:2]


class _Fitter:
    def __init__(self, surface: Surface, origin: np.ndarray) -> None:
        self._surface, self._grid = surface, surface.grid
        grid = surface.grid
        spots = grid.centres(surface.free)
        spots = spots[surface.alignment(spots) > 0]
        self._spots = spots[np.random.default_rng(0).permutation(len(spots))[:_MOST_SPOTS]]
        self._from_middle = np.linalg.norm(
            self._spots - grid.centres(surface.outline).mean(0), axis=1
        )
        self._carried = np.linalg.norm(self._spots - origin, axis=1)
        self._from_edge = grid.distances(~surface.outline)
        is_taken = (surface.outline & ~surface.free) | (surface.tops > surface.heights)
        self._from_taken = grid.distances(is_taken)
        self._tops = cv2.dilate(surface.tops.astype(np.float32), np.ones((5, 5), np.uint8))
        self._from_anchor = None if surface.anchor is None else grid.distances(surface.anchor)

    def fit(self, footprint: np.ndarray, hand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 3) spots at which the footprint fits, and what is wrong with each, from 0 up."""
        surface, spots = self._surface, self._spots
        under = self._grid.cells(spots[:, None] + footprint)
        gaps, from_edge = self._from_taken[under].min(1), self._from_edge[under]
        held = (from_edge > 0).mean(1)
        may_overhang = (self._from_middle < _CENTRED) & (surface.anchor is None)
        fits = (gaps >= _LEAST_GAP) & (held >= np.where(may_overhang, _LEAST_HELD, 1))
        rests = surface.heights[under].max(1)
        costs = 2 * (1 - held) + (1 - (gaps / _ROOMY).clip(0, 1)) ** 2
        if self._from_anchor is not None:
            apart = self._from_anchor[under].min(1)
            fits &= apart < _TOO_FAR
            costs += np.abs(apart - _NEXT_TO) / 0.06 + 1.5 * (1 - surface.alignment(spots))
        if surface.is_hollow:
            costs += (
                self._from_middle / 0.1
                + (rests - rests[fits].min(initial=rests.max(initial=0))) / 0.015
            )
        else:
            costs += (1 - (from_edge.min(1) / _ROOMY).clip(0, 1)) ** 2 + 0.3 * self._carried
            costs += 0.2 * self._from_middle.clip(0, 0.1) / 0.1 * (surface.anchor is None)

        spots, rests, costs = spots[fits], rests[fits], costs[fits]
        under, heights = self._grid.cells(spots[:, None] + hand[:, :2]), rests[:, None] + hand[:, 2]
        costs += 3 * (heights < self._tops[under] + 0.005).any(1)
        if len(hand):  # opening fingers would push a wall aside
            costs += (surface.heights[under] - heights).max(1).clip(0) / 0.1
        return np.column_stack([spots, rests]), costs
