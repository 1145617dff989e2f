"""What the frozen vision encoders make of a photo, computed on first need and optionally kept."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from sesame_ros.models.lmm.model import ImagePrompt
from sesame_ros.models.sam.model import SamImage
from sesame_ros.models.sesame.choice import ChoiceProjection
from sesame_ros.models.sesame.chooser import Candidates
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.vision.images import read_image
from sesame_training.cache import TensorCache


class FrozenFeatures:
    def __init__(self, model: Sesame, cache: Path | None, producer: str) -> None:
        self._model = model
        parts = ("lmm", "sam", "detector")
        self._caches = {part: TensorCache(cache, f"{part} {producer}") for part in parts if cache}

    def prompt(self, photo: Path) -> ImagePrompt:
        return ImagePrompt(**self._get("lmm", photo, self._model.lmm.image_prompt))

    def sam(self, photo: Path) -> SamImage:
        image = SamImage(**self._get("sam", photo, self._model.sam.encode))
        image.features = image.features.to(self._model.lmm.device, torch.float32)
        return image

    def candidates(self, photo: Path) -> Candidates:
        projection = self._model.projection
        assert isinstance(projection, ChoiceProjection)
        values = self._get("detector", photo, projection.candidates)
        return Candidates(**{key: each.to(self._model.lmm.device) for key, each in values.items()})

    def _get(self, part: str, photo: Path, encode: Callable[[Any], Any]) -> dict[str, Any]:
        cache = self._caches.get(part)
        if cache and (saved := cache.read(photo)):
            return saved
        with torch.no_grad():
            values = vars(encode(read_image(photo)))
        if cache:  # rounded on first use too, so that a cached run equals an uncached one
            if "features" in values:
                values["features"] = values["features"].half().cpu()
            cache.write(photo, values)
        return values
