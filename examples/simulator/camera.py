"""An RGB-D camera, with a stereo sensor's faults."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

WIDTH, HEIGHT, FOCAL = 640, 480, 580.0
K = np.array([[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]])
FIELD_OF_VIEW = np.degrees(2 * np.arctan(HEIGHT / 2 / FOCAL))


@dataclass
class Frame:
    image: np.ndarray  # (height, width, 3) uint8 RGB
    depth: np.ndarray  # (height, width) uint16 millimetres; 0 is no reading
    masks: dict[str, np.ndarray]  # the true one of each thing


def capture(model: mujoco.MjModel, data: mujoco.MjData, rng: np.random.Generator) -> Frame:
    with mujoco.Renderer(model, HEIGHT, WIDTH) as renderer:
        renderer.update_scene(data, "camera")
        image = renderer.render()
        renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        renderer.enable_depth_rendering()
        metres = renderer.render()
        renderer.enable_segmentation_rendering()
        geoms = renderer.render()[..., 0]
    bodies = np.where(geoms >= 0, model.geom_bodyid[geoms], 0)
    masks = {model.body(body).name: bodies == body for body in range(1, model.nbody)}
    return Frame(image, noisy(metres, rng), masks)


def noisy(metres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Speckle and ripples that grow with distance, and edges that drop out or hang in the air."""
    ripples = cv2.resize(rng.normal(size=(HEIGHT // 8, WIDTH // 8)), (WIDTH, HEIGHT))
    read = metres + (0.001 + 0.0015 * metres**2) * (rng.normal(size=metres.shape) + 0.7 * ripples)
    is_edge = cv2.morphologyEx(metres, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0.02
    luck = rng.random(metres.shape)
    read = np.where(is_edge & (luck > 0.8), cv2.blur(metres, (3, 3)), read)
    read[(is_edge & (luck < 0.4)) | (luck < 0.005) | (metres > 4)] = 0
    return np.round(1000 * read).astype(np.uint16)
