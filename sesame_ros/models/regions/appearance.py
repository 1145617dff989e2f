"""What a region looks like: its SigLIP embedding and its share of each basic colour."""

from __future__ import annotations

from functools import partial

import cv2
import numpy as np
import torch
from torch.nn import functional

from sesame_ros.language.expression import COLOURS
from sesame_ros.models.regions.tokens import Tokens
from sesame_ros.models.regions.towers import (
    MOST_CROPS,
    MOST_PHRASES,
    SiglipImageTower,
    siglip_text_tower,
)
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch
from sesame_ros.runtime.pixels import Normaliser, resize
from sesame_ros.runtime.towers import Plan, side_by_side, start
from sesame_ros.vision.samples import COFFEE

# Names 80 classes as well as at 224 px for half the work; at 128 px it names almost none.
CROP_SIZE = 160
_HUE_EDGES = (12, 40, 70, 170, 255, 295, 345)
_HUES = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "red")


def crop(image: np.ndarray, box: torch.Tensor, margin: float = 0.0) -> np.ndarray:
    """The pixels of a fractional box, grown by `margin` of its size on each side. Never empty."""
    size = np.array(image.shape[1::-1])
    low, high = box[:2].numpy() * size, box[2:].numpy() * size
    low, high = low - margin * (high - low), high + margin * (high - low)
    x0, y0 = np.clip(low, 0, size - 1).astype(int)
    x1, y1 = np.ceil(high).astype(int)
    return image[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]


def colour_shares(image: np.ndarray, box: torch.Tensor) -> torch.Tensor:
    """(2, colours): each colour's share of the upper and the lower half of the box's middle."""
    patch = resize(crop(image, box, -0.12), 24, 24).astype(np.float32) / 255
    hue, saturation, value = np.moveaxis(cv2.cvtColor(patch, cv2.COLOR_RGB2HSV), -1, 0)
    index = COLOURS.index
    names = np.array([index(name) for name in _HUES])[np.digitize(hue, _HUE_EDGES)]
    names[(names == index("orange")) & ((value < 0.65) | (saturation < 0.55))] = index("brown")
    names[(names == index("red")) & (saturation < 0.5) & (value > 0.6)] = index("pink")
    dull = saturation * np.sqrt(value) < 0.17
    names[dull] = np.where(value[dull] > 0.68, index("white"), index("gray"))
    names[value < 0.2] = index("black")
    return functional.one_hot(torch.from_numpy(names).view(2, -1), len(COLOURS)).float().mean(1)


class AppearanceEncoder:
    """Crops and phrases as unit vectors in one space, float32 on the CPU."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        folder = fetch(name)
        self._normalise, self.tokens = Normaliser.of(folder), Tokens.of_siglip(folder)
        # ONNX Runtime runs crops side by side, and with one shape resizes the position codes once.
        self._runtime, self._most = runtime, 1 if runtime.backend == "onnxruntime" else MOST_CROPS
        boxes = torch.tensor([[0, 0, 1, 1], [0.2, 0, 0.7, 0.8]])
        self.plan = Plan(
            "appearance",
            folder,
            partial(SiglipImageTower, folder),
            lambda: [
                [self._pixels(COFFEE.read(), each)] for each in (boxes[: self._most], boxes[1:])
            ],
            (1, 3, CROP_SIZE, CROP_SIZE),
            (self._most, 3, CROP_SIZE, CROP_SIZE),
        )
        words = Plan(
            "appearance_words",
            folder,
            partial(siglip_text_tower, folder),
            lambda: [[self.tokens(each)] for each in (COFFEE.true, ["cup"])],
            (1, self.tokens.limit),
            (MOST_PHRASES, self.tokens.limit),
            sees_pixels=False,
        )
        self._run, self._read = start(self.plan, runtime), start(words, runtime)

    def _pixels(self, image: np.ndarray, boxes: torch.Tensor) -> torch.Tensor:
        crops = [resize(crop(image, box, 0.05), CROP_SIZE, CROP_SIZE) for box in boxes]
        return torch.stack([self._normalise(each) for each in crops])

    def embed_crops(self, image: np.ndarray, boxes: torch.Tensor) -> torch.Tensor:
        def embed(batch: torch.Tensor) -> torch.Tensor:
            return self._run(self._pixels(image, batch))[0]

        return torch.cat(side_by_side(self._runtime, embed, boxes.split(self._most))).cpu()

    def embed(self, phrases: list[str]) -> torch.Tensor:
        return self._read(self.tokens(phrases))[0].cpu()
