"""The boxes of the last pick, kept up to date in MoveIt's planning scene."""

from __future__ import annotations

import time

from geometry_msgs.msg import Pose
from rclpy.node import Node

from sesame_ros.msg import Obstacle
from sesame_ros.node.common.lifecycle import BACKLOG

try:
    from shape_msgs.msg import SolidPrimitive

    from moveit_msgs.msg import CollisionObject
except ImportError:
    CollisionObject = None

_PAUSE = 0.004  # seconds between messages: MoveIt keeps only ten that it has not yet read


class PlanningScene:
    """It does nothing where moveit_msgs is not installed."""

    def __init__(self, node: Node) -> None:
        self._publisher = CollisionObject and node.create_publisher(
            CollisionObject, "collision_object", BACKLOG
        )
        self._shown: set[str] = set()

    def show(self, boxes: list[Obstacle]) -> None:
        """These replace all that it showed before. On the model's thread."""
        if not self._publisher:
            return
        ids = {box.id for box in boxes}  # none is empty, which would remove everyone's objects
        gone = [
            CollisionObject(id=it, operation=CollisionObject.REMOVE) for it in self._shown - ids
        ]
        self._shown = ids
        for message in (*gone, *map(_added, boxes)):
            self._publisher.publish(message)
            time.sleep(_PAUSE * bool(self._publisher.get_subscription_count()))


def _added(box: Obstacle) -> CollisionObject:
    """ADD replaces an object of the same id. A shape's pose is relative to the object's."""
    sides = [box.size.x, box.size.y, box.size.z]
    return CollisionObject(
        header=box.pose.header,
        pose=box.pose.pose,
        id=box.id,
        primitives=[SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sides)],
        primitive_poses=[Pose()],
        operation=CollisionObject.ADD,
    )
