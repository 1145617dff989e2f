"""Every way to close the fingers on an object with the gripper turned one way.

The scene is drawn as height maps that face the gripper. It comes in along a straight line, so it
is clear wherever each of its parts stays above the map.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from sesame_ros.picking.body import Body
from sesame_ros.picking.gripper import TIP, Gripper
from sesame_ros.vision.level import NOTHING, Grid

_CELL = 0.002
_OVER_GROUND = 0.002  # the least gap under a fingertip
_LEAST_BITE, _FULL_BITE = 0.01, 0.03  # how far the fingers reach past the top of what they hold
_LEAST_SLACK = 0.001  # between an open finger and the object, which noise has already widened
_ROOMY = 0.012  # a gap to a neighbour beyond which more is no better
_OFF_CENTRE = np.array([0, -0.007, 0.007, -0.014, 0.014, -0.022, 0.022])
_STEEPEST_WEDGE = 0.6  # sides that both lean in by this slope squeeze out of the fingers
_MOST_FAULTS = 4.0
_SCOOP, _RIM_WIDTH = 0.45, 0.006  # its best score; and a plate's thickness, which is not seen
_SCOOP_INSET = 0.35  # of the opening: how far within the rim the fingers close
_JUDGED = 100  # candidates whose contacts are looked at


@dataclass
class Pinches:
    """n candidates. Positions are in the level frame."""

    positions: np.ndarray  # (n, 3)
    widths: np.ndarray
    scores: np.ndarray

    @classmethod
    def none(cls) -> Pinches:
        return cls(np.empty((0, 3)), np.empty(0), np.empty(0))


def find_pinches(
    body: Body, part: np.ndarray | None, gripper: Gripper, rotation: np.ndarray
) -> Pinches:
    """`rotation` (3, 3) is the gripper's. With `part` (n, 3), only that is taken hold of."""
    maps = _Maps(body, part, gripper, rotation)
    row, tip, left, right, before, after = maps.spans()
    holds = maps.hold(row, tip, left, right)

    # An open finger may be nearer the object on one side, to clear a neighbour on the other.
    columns = np.rint((left + right)[:, None] / 2 + _OFF_CENTRE / _CELL).astype(int)
    half = gripper.opening / 2 / _CELL
    slacks = (half - 0.5 - np.maximum(columns - left[:, None], right[:, None] - columns)) * _CELL
    is_alone = (before[:, None] < columns - half) & (after[:, None] > columns + half)
    span, shift = np.nonzero((slacks >= _LEAST_SLACK) & is_alone & maps.has_room_for(columns))
    if not len(span):
        return Pinches.none()
    row, tip, left, right, column = (
        row[span],
        tip[span],
        left[span],
        right[span],
        columns[span, shift],
    )
    scores = holds[span] * maps.clearance(row, column, tip) * maps.staying_out(row, column, tip)
    scores *= np.interp(slacks[span, shift], (0, 0.004, 0.012), (0.25, 0.65, 1))
    scores *= 1 - np.abs(_OFF_CENTRE[shift]) / 0.05

    best = np.argsort(-scores)
    best = best[np.sort(np.unique(span[best], return_index=True)[1])]  # one of each span
    best = best[: min(_JUDGED, np.count_nonzero(scores[best]))]
    row, column, tip, left, right = (each[best] for each in (row, column, tip, left, right))
    if not len(best):
        return Pinches.none()
    qualities, widths = maps.contacts(row, tip, left, right)
    scores = scores[best] * qualities
    positions = maps.in_level_frame(row, column, tip + TIP)
    is_good = scores > 0
    return Pinches(positions[is_good], widths[is_good], scores[is_good])


def find_scoop(
    body: Body, part: np.ndarray | None, gripper: Gripper, rotation: np.ndarray
) -> Pinches:
    """For a plate: the gripper leans outwards, and its lower finger slides in under the rim."""
    assert body.rim
    approach, closing = rotation[:, 2], rotation[:, 1] * -np.sign(rotation[2, 1])
    outwards = closing[:2] / np.linalg.norm(closing[:2])
    offsets = body.seen[:, :2] - body.rim.centre
    is_in_line = np.abs(offsets @ [-outwards[1], outwards[0]]) < gripper.finger_width / 2
    radius = np.percentile(offsets[is_in_line] @ outwards, 99.5) if is_in_line.any() else 0.0
    edge = body.rim.centre + radius * outwards
    inset = _SCOOP_INSET * gripper.opening
    drop = -closing[2] * (gripper.opening / 2 + gripper.finger_thickness + 2 * _CELL)
    tips = np.append(edge - inset * outwards, body.bottom + _OVER_GROUND + drop)
    at_the_edge = tips[2] + inset * closing[2] / np.linalg.norm(closing[:2])
    is_wanted = part is None or np.linalg.norm(part[:, :2] - edge, axis=1).min() < 0.01
    if radius < gripper.opening / 2 or at_the_edge > body.rim.height - _CELL or not is_wanted:
        return Pinches.none()
    maps = _Maps(body, None, gripper, rotation)
    score = _SCOOP * maps.clearance(*maps.cell_of(tips))
    return Pinches((tips - TIP * approach)[None], np.array([_RIM_WIDTH]), score)


class _Maps:
    """Rows run across the pads, columns along the closing direction, heights towards the palm."""

    def __init__(
        self, body: Body, part: np.ndarray | None, gripper: Gripper, rotation: np.ndarray
    ) -> None:
        self._gripper, self._axes = gripper, rotation * (1, 1, -1)
        own = body.points @ self._axes
        wanted = (body.core if part is None else part) @ self._axes
        margin = max(gripper.palm_length, gripper.opening + 2 * gripper.finger_thickness) / 2
        margins = (max(gripper.palm_width, gripper.finger_width) / 2 + 0.02, margin + 0.04)
        self._grid = grid = Grid.over(wanted, margins, _CELL)
        self._centre, self._rim = body.centre @ self._axes, body.rim
        self._reach = round((gripper.opening + gripper.finger_thickness) / 2 / _CELL)

        others = body.others @ self._axes
        reach = wanted[:, 2].max() + gripper.finger_length + gripper.approach + 0.05
        self._own = grid.heights(own, max(body.gaps, gripper.finger_thickness))
        self._others = grid.heights(others[others[:, 2] < reach])
        shadows = body.shadows @ self._axes
        self._shadows = grid.heights(shadows[shadows[:, 2] < reach])
        self._solid = np.maximum(self._own, grid.heights(body.fringe @ self._axes))
        up = self._axes[2]
        x, y = (grid.corner[axis] + _CELL * np.arange(grid.shape[axis]) for axis in (0, 1))
        self._ground = ((body.bottom - up[0] * x[:, None] - up[1] * y) / up[2]).astype(np.float32)
        self._under_pad = self._highest(self._own, gripper.finger_width, 0)
        self._wanted = grid.heights(wanted, max(body.gaps, gripper.finger_thickness))

    def spans(self) -> tuple[np.ndarray, ...]:
        """The stretches of the object that lie between the fingers, at each row and depth.

        Their row, the fingertips' height, their first and last column, and the nearest column of
        the object before and after them.
        """
        rows = np.flatnonzero((self._wanted > NOTHING).any(1))[::2]
        profiles = self._under_pad[rows]
        top = float(self._wanted.max())
        lowest = self._ground[self._wanted > NOTHING].min() + _OVER_GROUND
        lowest = max(lowest, self._wanted[self._wanted > NOTHING].min() - _FULL_BITE)
        tips = np.r_[lowest, np.arange(lowest + 0.003, top - _LEAST_BITE, 0.005)]
        is_in = profiles[:, None] > tips[:, None].astype(np.float32)
        is_in[..., [0, -1]] = False
        row, level, edges = np.nonzero(is_in[..., 1:] != is_in[..., :-1])
        row, level, first, last = row[::2], level[::2], edges[::2] + 1, edges[1::2]
        line = row * len(tips) + level
        follows = np.r_[False, line[1:] == line[:-1]][: len(line)]
        before = np.where(follows, np.roll(last, 1), -(10**6))
        after = np.where(np.roll(follows, -1), np.roll(first, -1), 10**6)
        # A span may hold several stretches, as both walls of a narrow cup.
        start = np.tile(np.arange(len(line)), 3)
        end = start + np.repeat([0, 1, 2], len(line))
        start, end = start[end < len(line)], end[end < len(line)]
        widest = (self._gripper.opening - 2 * _LEAST_SLACK) / _CELL
        is_kept = (line[start] == line[end]) & (last[end] - first[start] + 1 <= widest)
        start, end = start[is_kept], end[is_kept]
        spans = (
            rows[row[start]],
            tips[level[start]],
            first[start],
            last[end],
            before[start],
            after[end],
        )
        is_wanted = self._bite(*spans[:4]) > 0
        return tuple(each[is_wanted] for each in spans)

    def clearance(self, row: np.ndarray, column: np.ndarray, tip: np.ndarray) -> np.ndarray:
        """0 where the gripper would hit something, and up to 1 where it has room."""
        hand = self._gripper
        reach = self._reach

        def under_fingers(heights: np.ndarray, gap: float) -> np.ndarray:
            under = self._highest(heights, hand.finger_width + 2 * gap, hand.finger_thickness)
            return np.maximum(under[row, column - reach], under[row, column + reach])

        def under_palm(heights: np.ndarray, gap: float) -> np.ndarray:
            under = self._highest(heights, hand.palm_width + 2 * gap, hand.palm_length + 2 * gap)
            return under[row, column] - hand.finger_length

        def clear_of(heights: np.ndarray, gap: float) -> np.ndarray:
            outer = hand.opening + 2 * hand.finger_thickness
            swept = self._highest(heights, hand.finger_width + 2 * gap, outer + 2 * gap)
            return np.maximum(swept[row, column], under_palm(heights, gap)) < tip - gap / 2

        ground = np.maximum(under_fingers(self._ground, 0), under_palm(self._ground, 0.005))
        is_clear = ground <= tip - _OVER_GROUND + 1e-4
        is_clear &= under_fingers(self._solid, _CELL) < tip
        palm_gap = tip - under_palm(self._solid, 2 * _CELL)
        room = 0.3 + 0.5 * clear_of(self._others, 0.007) + 0.2 * clear_of(self._others, _ROOMY)
        room *= 0.4 + 0.6 * clear_of(self._shadows, _CELL)
        room *= np.interp(tip - ground, (_OVER_GROUND, 0.005), (0.9, 1))
        room *= np.interp(palm_gap, (0.004, 0.012), (0.6, 1), left=0)
        return is_clear * clear_of(self._others, 2 * _CELL) * room

    def hold(
        self, row: np.ndarray, tip: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> np.ndarray:
        """Up to 1, for a deep bite over the object's centre, where its weight cannot turn it."""
        bite = np.interp(self._bite(row, tip, left, right), (0, _FULL_BITE, 0.05), (0.2, 0.95, 1))
        place = np.column_stack([row, (left + right) / 2]) * _CELL + self._grid.corner
        arm = np.column_stack([place, tip + TIP]) - self._centre
        # The pads resist a turn about the closing direction by friction alone.
        torque = np.cross(arm, self._axes[2]) * (0.5, 1, 1)
        return bite / (1 + np.linalg.norm(torque, axis=1) / 0.03)

    def staying_out(self, row: np.ndarray, column: np.ndarray, tip: np.ndarray) -> np.ndarray:
        """Up to 1. A finger should dip into a vessel no more than it must: it may not be empty."""
        dips = np.zeros(len(row))
        if rim := self._rim:
            for side in (-1, 1):
                ends = self.in_level_frame(row, column + side * self._reach, tip)
                dips = np.maximum(
                    dips, rim.inside[rim.grid.cells(ends)] * (rim.height - ends[:, 2])
                )
        return np.interp(dips, (0, 0.015, 0.05), (1, 0.33, 0.33))

    def contacts(
        self, row: np.ndarray, tip: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to 1 where both pads meet parallel faces, 0 where it would slip; and the widths."""
        half = round(self._gripper.finger_width / 2 / _CELL) + 1
        across = np.arange(-half, half + 1)
        along = np.arange((right - left).max() + 5) - 2
        columns = (left[:, None] + along).clip(0, self._grid.shape[1] - 1)
        patch = self._own[(row[:, None] + across)[..., None], columns[:, None]]
        patch = np.where((along <= (right - left)[:, None] + 2)[:, None], patch, NOTHING)

        def sides(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """(2, n, across) cells by which each side is inside the span, and where it is there."""
            is_in = patch > heights[:, None, None]
            last = len(along) - 1 - is_in[..., ::-1].argmax(2)
            inset = np.array([along[is_in.argmax(2)], (right - left)[:, None] - along[last]])
            return inset, np.asarray(is_in.any(2))

        inset, is_there = sides(tip)
        count = is_there.sum(1).clip(1)
        offsets = (across - (across * is_there).sum(1, keepdims=True) / count[:, None]) * is_there
        slopes = (inset * offsets).sum(2) / (offsets**2).sum(1).clip(1)
        wedge, skew = np.abs(slopes[0] + slopes[1]) / 2, np.abs(slopes[0] - slopes[1]) / 2
        hollows = ((inset - np.where(is_there, inset, 99).min(2, keepdims=True)) * is_there).sum(2)
        unevenness = (hollows / count).mean(0) * _CELL

        bite = patch.max((1, 2)) - tip
        rise = np.minimum(TIP, bite / 2)
        higher, is_higher = sides(tip + rise)
        leans = np.where(is_higher, higher, 99).min(2) - np.where(is_there, inset, 99).min(2)
        leans = leans * _CELL / np.maximum(rise, _CELL)
        # Nothing slips downwards out of fingers that reach the ground.
        is_down = tip - self._ground[row, (left + right) // 2] < _OVER_GROUND + 0.002
        is_down &= self._axes[2, 2] > 0.99
        leans *= np.where(is_down, 0.25, 1)

        holds = (wedge < _STEEPEST_WEDGE) & (skew < _STEEPEST_WEDGE) & (count >= half)
        holds &= is_down | (self._bite(row, tip, left, right) >= _LEAST_BITE)
        if self._axes[2, 2] < 0.99:
            holds &= leans.max(0) < _STEEPEST_WEDGE / 2
        else:  # a plate's rim slopes on the inside only
            holds &= (leans.min(0) if self._rim else leans.mean(0)) < 0.8 * _STEEPEST_WEDGE
        faults = (wedge / 0.25) ** 2 + (skew / 0.25) ** 2 + (unevenness / 0.005) ** 2
        faults += (leans.mean(0) / 0.45) ** 2
        holds &= (faults < _MOST_FAULTS) | bool(self._rim)
        cells = right - left - (inset.sum(0) * is_there).sum(1) / count  # noise widens the span
        return holds * (count / len(across)) / (1 + faults), cells.clip(1) * _CELL

    def has_room_for(self, columns: np.ndarray) -> np.ndarray:
        """Whether both fingers are on the maps, which end a little beyond the wanted part."""
        return (columns >= self._reach) & (columns < self._grid.shape[1] - self._reach)

    def cell_of(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        own = point[None] @ self._axes
        return *self._grid.cells(own), own[:, 2]

    def in_level_frame(self, row: np.ndarray, column: np.ndarray, height: np.ndarray) -> np.ndarray:
        place = np.column_stack([row, column]) * _CELL + self._grid.corner
        return np.column_stack([place, height]) @ self._axes.T

    def _bite(
        self, row: np.ndarray, tip: np.ndarray, left: np.ndarray, right: np.ndarray
    ) -> np.ndarray:
        """How far the wanted part rises above the fingertips, in the span."""
        columns = left + (right - left) * np.arange(7)[:, None] // 6
        return self._wanted[row, columns].max(0) - tip

    @staticmethod
    def _highest(heights: np.ndarray, across: float, along: float) -> np.ndarray:
        """The greatest height within a rectangle of that size about each cell."""
        size = [2 * round(side / 2 / _CELL + 1e-6) + 1 for side in (across, along)]
        return cv2.dilate(heights, np.ones(size, np.uint8))
