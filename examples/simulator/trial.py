"""Carry out a grasp and a place, and judge what happened by the simulator's own state."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import Delaunay

from simulator.world import GRIPPER, LIFT, World

_DISTURBED = 0.02  # metres


@dataclass
class Result:
    lifted: bool = False
    placed: bool = False
    disturbed: tuple[str, ...] = ()  # the other things that were moved


def carry_out(
    world: World, name: str, onto: str, grasp: np.ndarray, motion: np.ndarray | None
) -> Result:
    """`motion` (4, 4) takes the thing's box to its place. Both are in the table's frame."""
    before = {each.thing.name: world.position(each.thing.name) for each in world.layout.things}
    world.pick(grasp)
    lowest = world.corners(name)[:, 2].min()
    result = Result(
        lifted=bool(lowest > 0.01 and world.position(name)[2] > before[name][2] + LIFT / 2)
    )
    if motion is not None:
        world.put(motion @ grasp)
        result.placed = result.lifted and rests_on(world, name, onto)
    shifts = {other: np.linalg.norm(world.position(other) - was) for other, was in before.items()}
    result.disturbed = tuple(it for it in shifts if it != name and shifts[it] > _DISTURBED)
    return result


def rests_on(world: World, name: str, onto: str) -> bool:
    """Its centre is over the other, which it touches, and it touches neither table nor gripper."""
    is_over = Delaunay(world.corners(onto)[:, :2]).find_simplex(world.position(name)[:2]) >= 0
    touched = world.touching(name)
    return bool(is_over) and onto in touched and not touched & {"table", *GRIPPER}
