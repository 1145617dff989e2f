"""A frame, as an engine takes it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from sesame_ros.vision.depth import Depth

Feature = TypeVar("Feature")


@dataclass
class Scene:
    """A frame, and whatever has been computed from it alone."""

    image: np.ndarray  # (height, width, 3) uint8 RGB
    features: dict[str, Any] = field(default_factory=dict)
    depth: Depth | None = None  # aligned to the image

    def once(self, name: str, compute: Callable[[], Feature]) -> Feature:
        if name not in self.features:
            self.features[name] = compute()
        return self.features[name]
