"""Tracked objects in the forms that following behaviours take: tf frames, and a pose topic."""

from __future__ import annotations

from collections.abc import Sequence

from geometry_msgs.msg import PoseStamped, Transform, TransformStamped, Vector3

from sesame_ros.messages.camera import nanoseconds
from sesame_ros.msg import Sighting
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.node.tracker.settings import TrackerSettings


class Following:
    def __init__(self, node: ManagedNode[TrackerSettings]) -> None:
        self._node, self._prefix = node, node.get_fully_qualified_name().lstrip("/")
        self._pose = node.create_publisher(PoseStamped, "~/pose", 4)

    def publish(self, sightings: Sequence[Sighting], followed: int) -> None:
        """Those of one frame. The topic is for the id `followed` alone, or it would jump about."""
        frames = {}
        for each in (each for each in sightings if each.located and each.pose.header.frame_id):
            at, turn = each.pose.pose.position, each.pose.pose.orientation
            if each.id == followed:
                self._pose.publish(each.pose)
            if nanoseconds(each.pose.header.stamp):  # to tf, zero means "the latest"
                frames[each.id] = TransformStamped(
                    header=each.pose.header,
                    child_frame_id=f"{self._prefix}/object_{each.id}",
                    transform=Transform(translation=Vector3(x=at.x, y=at.y, z=at.z), rotation=turn),
                )
        if frames:
            self._node.transforms.broadcast([*frames.values()])
