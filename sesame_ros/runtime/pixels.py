"""Resizing and normalising. PIL resizes, because the pretrained models' own pipelines do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from sesame_ros.runtime.hub import read_json


def resize(
    image: np.ndarray, width: int, height: int, resample: int = Image.Resampling.BICUBIC
) -> np.ndarray:
    return np.array(Image.fromarray(image).resize((max(width, 1), max(height, 1)), resample))


@dataclass(frozen=True)
class Normaliser:
    mean: Sequence[float]
    std: Sequence[float]

    @classmethod
    def of(cls, folder: Path) -> Normaliser:
        config = read_json(folder / "preprocessor_config.json")
        return cls(config["image_mean"], config["image_std"])

    def __call__(self, image: np.ndarray) -> torch.Tensor:
        """(height, width, 3) uint8 -> (3, height, width) float32."""
        planes = np.ascontiguousarray(image.transpose(2, 0, 1)).astype(np.float32)
        planes /= 255
        planes -= np.array(self.mean, np.float32)[:, None, None]
        planes /= np.array(self.std, np.float32)[:, None, None]
        return torch.from_numpy(planes)
