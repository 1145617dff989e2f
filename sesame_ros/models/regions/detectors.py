"""Region proposals: a detector with fixed classes, and one that takes any phrase.

Boxes are x0, y0, x1, y1 as fractions of the frame. Results are float32 on the CPU.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional
from torchvision.ops import box_convert, nms
from transformers import AutoModelForObjectDetection, AutoTokenizer, OwlViTForObjectDetection

from sesame_ros.runtime.attention import use_products
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained
from sesame_ros.runtime.pixels import Normaliser, resize

MIN_DETECTION_SCORE = 0.2
MAX_DETECTIONS = 40


@dataclass
class Detections:
    boxes: torch.Tensor  # (n, 4)
    classes: torch.Tensor  # (n, labels) probabilities


@dataclass
class OpenProposals:
    boxes: torch.Tensor  # (n, 4)
    weights: torch.Tensor  # (n, d)
    bias: torch.Tensor  # (n,)

    def logits(self, phrases: torch.Tensor) -> torch.Tensor:
        """(k, d) phrase embeddings -> (k, n)."""
        return phrases @ self.weights.float().T + self.bias


def _corners(centre_size: torch.Tensor) -> torch.Tensor:
    return box_convert(centre_size.float().cpu(), "cxcywh", "xyxy").clamp(0, 1)


class Detector:
    """Any of transformers' DETR-like detectors."""

    def __init__(self, name: str, runtime: Runtime, size: int) -> None:
        self._runtime, self._size = runtime, size
        self._normalise = Normaliser.of(fetch(name))
        model = load_pretrained(AutoModelForObjectDetection, name, dtype=runtime.dtype)
        self._model = runtime.place(model).to(memory_format=torch.channels_last)
        names = model.config.id2label
        self._columns = [index for index in sorted(names) if names[index] != "N/A"]
        self.labels = [names[index].lower() for index in self._columns]

    def __call__(self, image: np.ndarray) -> Detections:
        height, width = image.shape[:2]
        scale = min(self._size / min(height, width), self._size * 4 / 3 / max(height, width))
        small = resize(image, max(round(width * scale), 32), max(round(height * scale), 32))
        output = self._model(self._runtime.tensor(self._normalise(small)[None]))
        logits = output.logits[0].float().cpu()
        has_background = logits.shape[1] > self._model.config.num_labels
        classes = (logits.softmax(1) if has_background else logits.sigmoid())[:, self._columns]
        boxes, scores = _corners(output.pred_boxes[0]), classes.amax(1)
        kept = nms(boxes, scores, 0.8)
        kept = kept[scores[kept] > MIN_DETECTION_SCORE][:MAX_DETECTIONS]
        return Detections(boxes[kept], classes[kept])


class OpenDetector:
    """OWL-ViT. Its boxes do not depend on the phrase, so a frame is encoded once."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self._runtime = runtime
        self._normalise = Normaliser.of(fetch(name))
        self._tokenizer = AutoTokenizer.from_pretrained(fetch(name), split_special_tokens=True)
        model = load_pretrained(OwlViTForObjectDetection, name, dtype=runtime.dtype)
        towers = model.owlvit
        self._model = runtime.place(model, towers.vision_model.encoder, towers.text_model.encoder)
        use_products(towers.vision_model, runtime.device, runtime.dtype)
        model.box_head.float()  # bfloat16 would round coordinates to several pixels
        model.box_bias = model.compute_box_bias(model.num_patches_height, model.num_patches_width)

    def __call__(self, image: np.ndarray) -> OpenProposals:
        side = self._model.config.vision_config.image_size
        pixels = self._runtime.tensor(self._normalise(resize(image, side, side))[None])
        grid = self._model.image_embedder(pixels)[0]
        patches, head = grid.flatten(1, 2), self._model.class_head
        scale = functional.elu(head.logit_scale(patches).float())[0].cpu() + 1
        directions = functional.normalize(head.dense0(patches)[0].float(), dim=1).cpu()
        return OpenProposals(
            _corners(self._model.box_predictor(patches.float(), grid)[0]),
            (directions * scale).half(),
            (head.logit_shift(patches)[0].float().cpu() * scale)[:, 0],
        )

    def embed(self, phrases: list[str]) -> torch.Tensor:
        limit = self._model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(
            phrases, padding=True, truncation=True, max_length=limit, return_tensors="pt"
        ).to(self._runtime.device)
        pooled = self._model.owlvit.text_model(**tokens).pooler_output
        return functional.normalize(self._model.owlvit.text_projection(pooled).float(), dim=1).cpu()
