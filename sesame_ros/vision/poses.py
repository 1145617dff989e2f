"""Rigid transforms. A pose is (4, 4), and takes points from its own frame to its parent's."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from sesame_ros.answer import Box3D


def rotation_of(quaternion: Sequence[float] | np.ndarray) -> np.ndarray:
    """x, y, z, w to a (3, 3) matrix."""
    *axis, w = np.asarray(quaternion, float) / np.linalg.norm(quaternion)
    cross = np.cross(np.eye(3), axis)
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """A (3, 3) matrix to x, y, z, w."""
    turn = cv2.Rodrigues(np.ascontiguousarray(rotation, float))[0].ravel()
    angle = np.linalg.norm(turn)
    return np.append(turn * np.sinc(angle / 2 / np.pi) / 2, np.cos(angle / 2))


def pose_of(position: np.ndarray, quaternion: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation_of(quaternion), position
    return pose


def moved(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(..., 3) points, in the pose's parent frame."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def moved_box(box: Box3D, pose: np.ndarray) -> Box3D:
    """The box in the pose's parent frame. If it is upright, its own z axis becomes the up one."""
    axes, size = pose[:3, :3] @ rotation_of(box.orientation), box.size
    up = None if box.up is None else pose[:3, :3] @ box.up
    if up is not None:
        upward = int(np.abs(up @ axes).argmax())
        longer, shorter = (index for index in range(3) if index != upward)
        ahead = axes[:, longer] * np.sign(axes[np.abs(axes[:, longer]).argmax(), longer])
        axes = np.column_stack([ahead, np.cross(up, ahead), up])
        size = size[[longer, shorter, upward]]
    points = moved(box.points, pose).astype(np.float32)
    return Box3D(moved(box.centre, pose), quaternion_of(axes), size, points, up)


def separation(pose: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Metres and degrees between a pose and each of (n, 4, 4) others."""
    cosines = ((others[:, :3, :3] * pose[:3, :3]).sum((1, 2)) - 1) / 2
    metres = np.linalg.norm(others[:, :3, 3] - pose[:3, 3], axis=1)
    return metres, np.degrees(np.arccos(cosines.clip(-1, 1)))
