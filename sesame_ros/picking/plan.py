"""Masks and depth, to grasps, places and obstacles. It knows no words, and runs no model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.picking.body import Body, find_body
from sesame_ros.picking.grasps import NoGrasp, find_grasps
from sesame_ros.picking.gripper import Grasp, Gripper
from sesame_ros.picking.grips import part_by_shape
from sesame_ros.picking.obstacles import Obstacle, ObstacleNames, find_obstacles, find_support_box
from sesame_ros.picking.places import find_places
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.free_space import RELATIONS, find_surfaces
from sesame_ros.vision.level import LevelView, ground_under
from sesame_ros.vision.poses import moved, pose_of, quaternion_of

_HAND_ROOM = 0.05  # metres kept free over a placed object


@dataclass(frozen=True)
class Destination:
    relation: str  # "on", "in", "near", "left", "right", "front" or "behind"
    anchor: Instance


@dataclass(frozen=True)
class Grip:
    """The part by which the object must be held."""

    name: str  # "handle"
    look: Callable[[], np.ndarray | None] = lambda: None  # for its mask, if the shape does not tell


@dataclass
class Plan:
    """Lists are best first. Poses are (4, 4), in the camera's optical frame until `moved`."""

    grasps: list[Grasp] = field(default_factory=list)
    places: list[np.ndarray] = field(default_factory=list)  # of the object's box, at rest
    support: Obstacle | None = None
    obstacles: list[Obstacle] = field(default_factory=list)
    why_no_grasps: str = ""
    why_no_places: str = ""

    def moved(self, pose: np.ndarray) -> Plan:
        """In the pose's parent frame."""
        return replace(
            self,
            grasps=[replace(each, pose=pose @ each.pose) for each in self.grasps],
            places=[pose @ each for each in self.places],
            support=self.support and replace(self.support, pose=pose @ self.support.pose),
            obstacles=[replace(each, pose=pose @ each.pose) for each in self.obstacles],
        )

    def to_json(self) -> dict[str, Any]:
        def box(each: Obstacle) -> dict[str, Any]:
            size = each.size.round(5).tolist()
            return {"id": each.id, "label": each.label, **pose_json(each.pose), "size": size}

        return {
            "grasps": [
                {**pose_json(it.pose), "width": round(it.width, 4), "score": round(it.score, 4)}
                for it in self.grasps
            ],
            "places": [pose_json(each) for each in self.places],
            "support": self.support and box(self.support),
            "obstacles": [box(each) for each in self.obstacles],
        }


def pose_json(pose: np.ndarray) -> dict[str, Any]:
    parts = {"position": pose[:3, 3], "orientation": quaternion_of(pose[:3, :3])}
    return {name: values.round(5).tolist() for name, values in parts.items()}


def plan_pick(
    depth: Depth,
    thing: Instance,
    gripper: Gripper,
    grip: Grip | None = None,
    destination: Destination | None = None,
) -> Plan:
    """`thing` has been located in that depth."""
    if not thing.box3d:
        return without_geometry("too little of it has depth")
    if not (ground := ground_under(depth, thing.mask)):
        return without_geometry("neither a transform nor a surface under it tells which way is up")
    view = LevelView(depth, ground[0])
    if not (body := find_body(view, thing.mask)):
        return without_geometry("too little of it has depth")

    plan = Plan(support=find_support_box(view, body) if ground[1] else None)
    try:
        part = _part_points(view, body, grip) if grip else None
        plan.grasps = find_grasps(view, body, gripper, part)
    except NoGrasp as reason:
        plan.why_no_grasps = str(reason)
    box = view.from_camera @ pose_of(thing.box3d.centre, thing.box3d.orientation)
    motions = []
    if destination and destination.relation not in RELATIONS:
        plan.why_no_places = "I can put things only on, in or beside others"
    elif destination:
        headroom = body.points[:, 2].max() - body.bottom + gripper.finger_length + _HAND_ROOM
        surfaces = find_surfaces(
            view, destination.anchor.mask, destination.relation, headroom, body.mask
        )
        motions = find_places(body, surfaces, gripper, next(iter(plan.grasps), None))
        plan.places = [motion @ box for motion in motions]
        plan.why_no_places = "" if motions else "I see no free, level spot there that it fits on"

    spots = np.array([body.centre, *(place[:3, 3] for place in plan.places[:1])])
    hand = np.vstack([*gripper.fingers(), gripper.palm()])
    held = np.vstack([body.points[::10], *(moved(hand, grasp.pose) for grasp in plan.grasps[:1])])
    keep_out = np.vstack([held, *(moved(held, it) + np.array([0, 0, 0.005]) for it in motions[:1])])
    plan.obstacles = find_obstacles(view, body, spots, keep_out)
    if destination:
        plan.obstacles = _labelled(view, plan.obstacles, destination.anchor)
    plan.obstacles = ObstacleNames("obstacle").name(plan.obstacles)
    plan.support = plan.support and replace(plan.support, id="support")
    return plan.moved(view.to_camera)


def without_geometry(reason: str) -> Plan:
    return Plan(why_no_grasps=reason, why_no_places=reason)


def _part_points(view: LevelView, body: Body, grip: Grip) -> np.ndarray:
    points = part_by_shape(body, grip.name)
    if points is None and (mask := grip.look()) is not None:
        points = body.seen[view.under(body.seen, view.fitted(mask)).astype(bool)]
    if points is None or len(points) < 5:
        raise NoGrasp(f"I do not see its {grip.name}")
    return points


def _labelled(view: LevelView, boxes: list[Obstacle], thing: Instance) -> list[Obstacle]:
    """The boxes that hold mostly the thing's points take its label."""
    own, points = view.fitted(thing.mask)[view.solid][::7], view.points[view.solid][::7]
    is_raised = points[:, 2] > 0.005
    own, points = own[is_raised], points[is_raised]
    inside = (own[box.holds(points)] for box in boxes)
    return [
        replace(box, label=thing.label) if 2 * held.sum() > len(held) else box
        for box, held in zip(boxes, inside, strict=True)
    ]
