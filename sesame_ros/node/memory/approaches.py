"""~/approach: where the robot's base should go, to reach an object or to look for one."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from sesame_ros.answer import Answer, Outcome
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.memory.room import Room
from sesame_ros.messages.poses import to_pose
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.node.common.outputs import pose_message
from sesame_ros.node.memory.settings import MAX_REACH, MemorySettings
from sesame_ros.picking.approach import poses_to_check, poses_to_explore, poses_to_reach
from sesame_ros.picking.floor_plan import Costmap, FloorPlan
from sesame_ros.vision.poses import pose_of
from sesame_ros.vision.transforms import TransformError, frame_name


class Approaches:
    def __init__(self, node: ManagedNode[MemorySettings]) -> None:
        self._node, self._grid = node, None
        if topic := node.settings.costmap_topic.strip():
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # as Nav2's
            node.create_subscription(OccupancyGrid, topic, self._on_costmap, latched)

    def _on_costmap(self, grid: OccupancyGrid) -> None:
        self._grid = grid

    def poses(self, room: Room, id_: int, reach: float, last: Answer | None) -> list[PoseStamped]:
        """On the model's thread. `last` is the last search's answer. Raises SesameError."""
        if not 0 <= reach <= MAX_REACH:
            raise SesameError(f"reach must be from 0 to {MAX_REACH:g} m", ErrorCode.BAD_QUERY)
        with room.held():
            if not room.keyframes:
                raise SesameError("the memory holds no view", ErrorCode.NO_IMAGE)
            plan = FloorPlan(room.keyframes, self._costmap(room.frame))
            if id_:
                poses = _to_reach(room, plan, id_, reach or self._node.settings.reach)
            else:
                poses = _to_look(plan, last)
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=room.frame)
        return [
            pose_message(
                pose_of(np.array([x, y, 0]), np.array([0, 0, np.sin(half), np.cos(half)])), header
            )
            for x, y, half in poses * (1, 1, 0.5)
        ]

    def _costmap(self, frame: str) -> Costmap | None:
        if (grid := self._grid) is None:
            return None
        info, own = grid.info, frame_name(grid.header.frame_id)
        if not (0 < len(grid.data) == info.width * info.height and info.resolution > 0):
            raise SesameError("the costmap's size or resolution does not fit its data")
        try:
            pose = np.eye(4) if own == frame else self._node.transforms.tree.lookup(frame, own, 0)
        except TransformError as error:
            raise SesameError(f"the costmap cannot be placed in {frame!r}: {error}") from error
        costs = np.asarray(grid.data, np.int8).reshape(info.height, info.width)
        return Costmap(costs, info.resolution, pose @ to_pose(info.origin))


def _to_reach(room: Room, plan: FloorPlan, id_: int, reach: float) -> np.ndarray:
    known = next((each for each in room.objects.all() if each.id == id_), None)
    if not known or known.is_gone:
        state = "is no longer where it was" if known else "is not one that a search has given"
        raise SesameError(f"the object {id_} {state}", ErrorCode.BAD_QUERY)
    # The view that showed it, or the nearest if that one has been dropped.
    is_other = [each.stamp != known.stamp for each in room.keyframes]
    eye = plan.eyes[np.lexsort([np.linalg.norm(plan.eyes - known.centre, axis=1), is_other])[0]]
    if not len(poses := poses_to_reach(plan, known.box, eye, reach)):
        raise SesameError(f"there is no free floor within {reach:.2f} m of it, on its seen side")
    return poses


def _to_look(plan: FloorPlan, last: Answer | None) -> np.ndarray:
    doubted = last.instances if last and last.outcome is Outcome.UNCERTAIN else []
    closer = [
        poses_to_check(plan, placed.box, placed.viewpoint[:3, 3])[:2]
        for placed in (each.placed for each in doubted)
        if placed and placed.box
    ]
    if not len(poses := np.vstack([*closer, poses_to_explore(plan)])):
        raise SesameError("all that can be seen from a free place has been seen")
    return poses
