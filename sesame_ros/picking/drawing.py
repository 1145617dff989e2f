"""A plan drawn on its frame, for people."""

from __future__ import annotations

import cv2
import numpy as np

from sesame_ros.answer import Answer, Box3D
from sesame_ros.engines.scene import Scene
from sesame_ros.picking.gripper import TIP, Gripper
from sesame_ros.picking.plan import Plan
from sesame_ros.vision.lens import Intrinsics, project
from sesame_ros.vision.overlay import Colour, draw_overlay
from sesame_ros.vision.poses import moved

_GRASP, _OTHER_GRASP, _PLACE, _OBSTACLE = (0, 255, 255), (0, 130, 160), (255, 90, 255), (190,) * 3
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_EDGES = np.array([(a, b) for a in _CORNERS for b in _CORNERS if (b - a).tolist().count(0) == 2])


def draw_pick(scene: Scene, answer: Answer, plan: Plan, gripper: Gripper) -> np.ndarray:
    """The answer's overlay, over its plan."""
    image = scene.image
    if scene.depth and answer.instances:
        image = draw_plan(image, scene.depth.camera, plan, gripper, answer.instances[0].box3d)
    return draw_overlay(image, answer)


def draw_plan(
    image: np.ndarray, camera: Intrinsics, plan: Plan, gripper: Gripper, box: Box3D | None
) -> np.ndarray:
    """The best three grasps, the object's `box` at the best place, and the obstacles."""
    canvas, thin = image.copy(), max(image.shape[1] // 640, 1)

    def draw(lines: np.ndarray, pose: np.ndarray, colour: Colour, thickness: int) -> None:
        ends = project(camera, moved(lines.reshape(-1, 3), pose)) * image.shape[1::-1]
        ends = ends.reshape(-1, 2, 2)
        ends = ends[(np.abs(ends) < 1e5).all((1, 2))].astype(np.int32)
        cv2.polylines(canvas, list(ends), False, colour, thickness, cv2.LINE_AA)

    for obstacle in plan.obstacles:
        draw(_EDGES * obstacle.size, obstacle.pose, _OBSTACLE, thin)
    if box and plan.places:
        draw(_EDGES * box.size, plan.places[0], _PLACE, 2 * thin)
    half, palm = gripper.opening / 2, TIP - gripper.finger_length
    fork = [
        [(0, -half, TIP), (0, -half, palm)],
        [(0, half, TIP), (0, half, palm)],
        [(0, -half, palm), (0, half, palm)],
        [(0, 0, palm), (0, 0, palm - 0.04)],
    ]
    for grasp in plan.grasps[1:3]:
        draw(np.array(fork), grasp.pose, _OTHER_GRASP, thin)
    for grasp in plan.grasps[:1]:
        draw(np.array(fork), grasp.pose, _GRASP, 3 * thin)
    return canvas
