"""What ~/pick adds to an answer: the object that an id means, and a plan as messages."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from sesame_ros import msg
from sesame_ros.answer import Answer, Outcome
from sesame_ros.messages.poses import to_pose
from sesame_ros.node.common import outputs
from sesame_ros.node.common.surroundings import Surroundings
from sesame_ros.node.finder.planning_scene import PlanningScene
from sesame_ros.objects.landmarks import Landmark
from sesame_ros.picking.gripper import Gripper
from sesame_ros.picking.obstacles import Obstacle, ObstacleNames
from sesame_ros.picking.picker import plan_for
from sesame_ros.picking.plan import Plan
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.poses import pose_of, quaternion_of
from sesame_ros.vision.transforms import TransformError

if TYPE_CHECKING:
    from sesame_ros.engines.base import Engine
    from sesame_ros.engines.scene import Scene


class Picks:
    """Its methods are for the model's thread."""

    def __init__(self, node: Node) -> None:
        # Ids in a planning scene must differ from those of a second camera's node.
        self._prefix = node.get_fully_qualified_name().lstrip("/")
        self._supports = ObstacleNames(f"{self._prefix}/support", shift=0.8)
        self._obstacles = ObstacleNames(f"{self._prefix}/obstacle")
        self._planning_scene, self._remembered = PlanningScene(node), msg.Sightings()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        topic = f"{node.get_name()}_memory/objects"
        node.create_subscription(msg.Sightings, topic, self._on_memory, latched)

    def _on_memory(self, objects: msg.Sightings) -> None:
        self._remembered = objects

    def landmark(
        self, id_: int, own: list[Landmark], own_frame: str, around: Surroundings
    ) -> Landmark | None:
        """Where the memory, or else this node, last saw that object; in the optical frame."""
        known = [
            (_landmark(each), each.pose.header.frame_id)
            for each in self._remembered.instances
            if each.id == id_
        ]
        for landmark, frame in (*known, *((each, own_frame) for each in own if each.id == id_)):
            try:
                return landmark.moved(np.linalg.inv(around.pose_in(frame)))
            except TransformError as error:
                around.warnings.append(f"its place in {frame!r} is of no use: {error}")
        return None

    @staticmethod
    def plan(
        engine: Engine,
        scene: Scene,
        answer: Answer,
        around: Surroundings,
        gripper: Gripper,
        progress: Progress,
    ) -> Plan:
        """In the optical frame. `around` has located the answer."""
        if scene.depth and around.ground:  # which may have come while the model ran
            scene.depth = replace(scene.depth, up=around.ground.up)
        is_lost = scene.depth and not around.in_target
        hindrance = f"there is no transform to {around.target}" if is_lost else ""
        return plan_for(engine, scene, answer, gripper, progress, hindrance)

    def messages(
        self, plan: Plan, answer: Answer, around: Surroundings, is_shown: bool
    ) -> dict[str, Any]:
        """The fields of the result. If `is_shown`, the boxes also go to MoveIt."""
        there = answer.destination
        messages: dict[str, Any] = {"has_destination": there is not None}
        if there:
            messages["destination"] = outputs.answer_message(there, around.header)
        thing = answer.instances[0] if answer.outcome is Outcome.FOUND else None
        if not (thing and thing.box3d and thing.placed and thing.placed.box and around.in_target):
            return messages
        camera, header = around.in_target.pose, outputs.header_of(thing.placed, thing.placed.frame)
        plan = self._named(plan, (around.ground or around.in_target).pose).moved(camera)
        # A sighting's box has its axes in another order than the camera's, and places follow it.
        box = pose_of(thing.placed.box.centre, thing.placed.box.orientation)
        reordered = (
            np.linalg.inv(camera @ pose_of(thing.box3d.centre, thing.box3d.orientation)) @ box
        )
        messages["places"] = [outputs.pose_message(it @ reordered, header) for it in plan.places]
        messages["grasps"] = [
            msg.Grasp(pose=outputs.pose_message(it.pose, header), width=it.width, score=it.score)
            for it in plan.grasps
        ]
        messages["obstacles"] = [_obstacle_message(each, header) for each in plan.obstacles]
        own = Obstacle(box, thing.placed.box.size, thing.label, f"{self._prefix}/object_{thing.id}")
        shown = [_obstacle_message(own, header), *messages["obstacles"]]
        if plan.support:
            messages["support"] = _obstacle_message(plan.support, header)
            shown.append(messages["support"])
        if is_shown:
            self._planning_scene.show(shown)
        return messages

    def _named(self, plan: Plan, camera: np.ndarray) -> Plan:
        """With lasting ids, by where each box is in the steadiest frame that is known."""
        plan = plan.moved(camera)
        support = self._supports.name([plan.support])[0] if plan.support else None
        named = replace(plan, support=support, obstacles=self._obstacles.name(plan.obstacles))
        return named.moved(np.linalg.inv(camera))


def _landmark(sighting: msg.Sighting) -> Landmark:
    pose, size = to_pose(sighting.pose.pose), sighting.size
    box = pose[:3, 3].tolist(), quaternion_of(pose[:3, :3]).tolist(), [size.x, size.y, size.z]
    return Landmark(sighting.id, sighting.instance.label, *box)


def _obstacle_message(box: Obstacle, header: Header) -> msg.Obstacle:
    pose, size = outputs.pose_message(box.pose, header), outputs.xyz(Vector3, box.size)
    return msg.Obstacle(id=box.id, label=box.label, pose=pose, size=size)
