"""A frame, as an engine takes it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from sesame_ros.vision.depth import Depth
from sesame_ros.vision.stillness import Look

Feature = TypeVar("Feature")
_MOST_REUSES = 100  # each new question adds to the features


@dataclass
class Scene:
    """A frame, and whatever has been computed from its pixels alone, never from its depth."""

    image: np.ndarray  # (height, width, 3) uint8 RGB
    features: dict[str, Any] = field(default_factory=dict)
    depth: Depth | None = None  # aligned to the image

    def once(self, name: str, compute: Callable[[], Feature]) -> Feature:
        if name not in self.features:
            self.features[name] = compute()
        return self.features[name]


class LastScene:
    """One camera's features, which serve its later frames for as long as the scene is still."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._look: Look | None = None  # of the first frame, so that a slow drift adds up
        self._features: dict[str, Any] = {}
        self._reuses = 0

    def features_for(self, image: np.ndarray) -> dict[str, Any]:
        look = Look.of(image)
        self._reuses += 1
        if not (self._look and self._reuses <= _MOST_REUSES and self._look.is_same(look)):
            self._look, self._features, self._reuses = look, {}, 0
        return self._features
