"""Carry out a grasp and a place, and judge what happened by the simulator's own state."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from simulator.world import GRIPPER, LIFT, World

_DISTURBED, _BESIDE = 0.02, 0.15  # metres


@dataclass
class Result:
    lifted: bool = False
    placed: bool = False
    disturbed: tuple[str, ...] = ()  # the other things that were moved


def carry_out(
    world: World,
    name: str,
    grasp: np.ndarray,
    motion: np.ndarray | None,
    relation: str,
    anchor: str,
) -> Result:
    """`motion` (4, 4) takes the thing's box to its place. Both are in the table's frame."""
    before = _positions(world)
    world.pick(grasp)
    result = Result(lifted=_is_lifted(world, name, before[name]))
    if motion is not None:
        world.put(motion @ grasp)
        result.placed = result.lifted and is_at(world, name, relation, anchor)
    shifts = {other: np.linalg.norm(world.position(other) - was) for other, was in before.items()}
    result.disturbed = tuple(it for it in shifts if it != name and shifts[it] > _DISTURBED)
    return result


def lifts_anything(world: World, grasp: np.ndarray) -> bool:
    before = _positions(world)
    world.pick(grasp)
    return any(_is_lifted(world, name, was) for name, was in before.items())


def is_at(world: World, name: str, relation: str, anchor: str) -> bool:
    """On or in: its centre is over the anchor, and it touches that but not the table.

    Near: it is on the table, within 15 cm of the anchor. Either way, the gripper has let go.
    """
    touched, outline = world.touching(name), world.corners(anchor)[:, :2]
    if touched & GRIPPER:
        return False
    if relation == "near":
        gap = float(cdist(world.corners(name)[:, :2], outline).min())
        return "table" in touched and gap < _BESIDE
    is_over = Delaunay(outline).find_simplex(world.position(name)[:2]) >= 0
    return bool(is_over) and anchor in touched and "table" not in touched


def _positions(world: World) -> dict[str, np.ndarray]:
    return {each.thing.name: world.position(each.thing.name) for each in world.layout.things}


def _is_lifted(world: World, name: str, was: np.ndarray) -> bool:
    return bool(world.position(name)[2] > was[2] + LIFT / 2 and "table" not in world.touching(name))
