"""SAM 2 on a single frame: the mask of what is in a box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.models.sam2.cleaning import blended, cleaned
from sesame_ros.models.sam2.encoder import encode
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.graphs import Tensors
from sesame_ros.runtime.hub import fetch, load_pretrained, read_json
from sesame_ros.runtime.pixels import Normaliser, resize
from sesame_ros.runtime.towers import Plan, Tower, start
from sesame_ros.vision.samples import COFFEE

_CUP = 0.28, 0.04, 0.69, 0.77


def is_sam2(name: str) -> bool:
    config = fetch(name) / "config.json"
    return config.exists() and read_json(config).get("model_type") == "sam2_video"


class _Encoder(Tower):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = load_pretrained("Sam2VideoModel", folder, dtype=torch.float32)

    def tolerant(self) -> list[nn.Module]:
        return [self.network.vision_encoder.backbone.blocks]

    def place(self, runtime: Runtime) -> Tower:
        Runtime(runtime.device, torch.float32).place(self)
        runtime.place(self.network.vision_encoder, *self.tolerant())
        return self

    def forward(self, pixels: torch.Tensor) -> Tensors:
        features = encode(self.network, pixels.to(self.network.vision_encoder.dtype))
        return features.fine, features.middle, features.coarse


class _Decoder(Tower):
    """Three rival masks' logits, and how good it takes each to be.

    Cheap, and less accurate in half precision, so it stays float32.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        network = load_pretrained("Sam2VideoModel", folder, dtype=torch.float32)
        self.prompts, self.decoder = network.prompt_encoder, network.mask_decoder
        self.places, self.no_memory = network.shared_image_embedding, network.no_memory_embedding

    def place(self, runtime: Runtime) -> Tower:
        return Runtime(runtime.device, torch.float32).place(self)

    def forward(
        self, fine: torch.Tensor, middle: torch.Tensor, coarse: torch.Tensor, box: torch.Tensor
    ) -> Tensors:
        cells = int(coarse.shape[-1])
        centres = (torch.arange(cells, device=box.device) + 0.5) / cells
        grid = torch.stack(torch.meshgrid(centres, centres, indexing="xy"), 2)
        corners = (
            self.prompts.shared_embedding(box.view(2, 2)) + self.prompts.point_embed.weight[2:]
        )
        prompt = torch.cat([corners, self.prompts.not_a_point_embed.weight])
        masks, qualities, *_ = self.decoder(
            image_embeddings=coarse + self.no_memory.view(1, -1, 1, 1),
            image_positional_embeddings=self.places(grid).permute(2, 0, 1)[None],
            sparse_prompt_embeddings=prompt[None, None],
            dense_prompt_embeddings=self.prompts.no_mask_embed.weight.view(1, -1, 1, 1),
            multimask_output=True,
            high_resolution_features=[fine, middle],
        )
        return masks[0, 0], qualities[0, 0]


@dataclass
class Encoded:
    features: Tensors
    shape: tuple[int, ...]  # the frame's height and width


class Sam2Drawer:
    """The frame is squeezed into a square of `size` pixels, as in SAM 2's training."""

    def __init__(self, name: str, runtime: Runtime, size: int) -> None:
        if size % 224 or size < 224:
            raise SesameError(f"SAM 2's input size must be a multiple of 224, not {size}")
        folder, self.size, shape = fetch(name), size, (1, 3, size, size)
        self._normalise = Normaliser.of(folder)
        self.plan = Plan(
            "sam",
            folder,
            partial(_Encoder, folder),
            lambda: [[self._pixels(COFFEE.read())]],
            shape,
            shape,
            has_convolutions=True,
        )
        self._encode = start(self.plan, runtime)
        decoder = replace(
            self.plan,
            name="sam_masks",
            make=partial(_Decoder, folder),
            examples=lambda: [[*self.encode(COFFEE.read()).features, torch.tensor(_CUP)]],
            sees_pixels=False,
        )
        self._decode = start(decoder, runtime)

    def _pixels(self, image: np.ndarray) -> torch.Tensor:
        return self._normalise(resize(image, self.size, self.size, Image.Resampling.BILINEAR))[None]

    def encode(self, image: np.ndarray) -> Encoded:
        return Encoded(self._encode(self._pixels(image)), image.shape[:2])

    def draw(self, encoded: Encoded, box: Sequence[float]) -> np.ndarray:
        corners = torch.tensor(box, dtype=torch.float32)
        masks, qualities = (each.cpu().numpy() for each in self._decode(*encoded.features, corners))
        logits = blended(masks, qualities, corners.numpy())
        return cleaned(cv2.resize(logits, encoded.shape[::-1]), corners.numpy())
