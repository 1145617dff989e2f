"""What a region looks like: its SigLIP embedding and its share of each basic colour."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from torch.nn import functional
from transformers import AutoTokenizer, SiglipModel

from sesame_ros.language.expression import COLOURS
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained
from sesame_ros.runtime.pixels import Normaliser, resize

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
        self._runtime = runtime
        self._normalise = Normaliser.of(fetch(name))
        self._tokenizer = AutoTokenizer.from_pretrained(fetch(name), split_special_tokens=True)
        model = load_pretrained(SiglipModel, name, dtype=runtime.dtype)
        self._model = runtime.place(model, model.vision_model.encoder, model.text_model.encoder)

    def embed_crops(self, image: np.ndarray, boxes: torch.Tensor) -> torch.Tensor:
        crops = [resize(crop(image, box, 0.05), CROP_SIZE, CROP_SIZE) for box in boxes]
        pixels = self._runtime.tensor(torch.stack([self._normalise(each) for each in crops]))
        pooled = self._model.vision_model(pixels, interpolate_pos_encoding=True).pooler_output
        return functional.normalize(pooled.float(), dim=1).cpu()

    def embed(self, phrases: list[str]) -> torch.Tensor:
        # SigLIP reads its last position, so it only works with the padding that it was trained on.
        length = self._model.config.text_config.max_position_embeddings
        ids = self._tokenizer(
            phrases, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        ).input_ids
        pooled = self._model.text_model(ids.to(self._runtime.device)).pooler_output
        return functional.normalize(pooled.float(), dim=1).cpu()
