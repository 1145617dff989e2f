"""Models know the world upright, so that is how a scene is shown to them."""

from __future__ import annotations

from typing import Any

import numpy as np

from sesame_ros.engines.scene import Scene
from sesame_ros.vision.upright import Roll


def upright(scene: Scene, up: np.ndarray | None = None) -> tuple[Scene, Roll]:
    """The scene stood upright, and the roll that takes answers about it back to `scene`.

    `up` points against gravity in the optical frame. By default it is the depth's.
    """
    roll = Roll.to_upright(scene.depth.up if up is None and scene.depth else up)
    if not roll.quarters:
        return scene, roll
    features: dict[str, Any] = scene.once(f"turned {roll.quarters}", dict)
    depth = roll.depth(scene.depth) if scene.depth else None
    return Scene(roll.pixels(scene.image), features, depth), roll.back
