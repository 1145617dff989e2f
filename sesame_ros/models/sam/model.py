"""SAM: encode a frame once, then decode a mask for each prompt."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from PIL import Image
from segment_anything.modeling import MaskDecoder, PromptEncoder, TwoWayTransformer
from torch import nn
from torch.nn import functional

from sesame_ros.errors import SesameError
from sesame_ros.models.sam.encoder import PATCH, SamEncoder
from sesame_ros.runtime.checkpoints import check_tensors, open_tensors
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch
from sesame_ros.runtime.pixels import Normaliser, resize

PROMPT_WIDTH = 256
_NORMALISE = Normaliser((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
# Applied in order, from transformers' names to Meta's.
_HUB_NAMES = [
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"\.mask_embed\.conv1", ".mask_downscaling.0"),
    (r"\.mask_embed\.layer_norm1", ".mask_downscaling.1"),
    (r"\.mask_embed\.conv2", ".mask_downscaling.3"),
    (r"\.mask_embed\.layer_norm2", ".mask_downscaling.4"),
    (r"\.mask_embed\.conv3", ".mask_downscaling.6"),
    (r"\.point_embed\.", ".point_embeddings."),
    (
        r"^.*shared.*positional_embedding",
        "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    ),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"layer_norm", "norm"),
    (r"(mlps\.\d+|prediction_head)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"(mlps\.\d+|prediction_head)\.proj_out", r"\1.layers.2"),
]


@dataclass
class SamImage:
    features: torch.Tensor  # (1, 256, side, side) float32
    height: int  # of the frame
    width: int


class Sam(nn.Module):
    def __init__(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Sized from its encoder's tensor shapes, which no checkpoint's config records."""
        super().__init__()
        tables = {
            int(match[1]): shape
            for name, shape in shapes.items()
            if (match := re.fullmatch(r"image_encoder\.blocks\.(\d+)\.attn\.rel_pos_h", name))
        }
        if not tables or "image_encoder.pos_embed" not in shapes:
            raise SesameError("the checkpoint lacks SAM: no image_encoder.pos_embed or rel_pos_h")
        _, side, _, width = shapes["image_encoder.pos_embed"]
        self.image_encoder = SamEncoder(
            img_size=side * PATCH,
            embed_dim=width,
            depth=max(tables) + 1,
            num_heads=width // tables[min(tables)][1],
            norm_layer=partial(nn.LayerNorm, eps=1e-6),
            use_rel_pos=True,
            window_size=14,
            global_attn_indexes=[i for i, shape in tables.items() if shape[0] == 2 * side - 1],
        )
        self.prompt_encoder = PromptEncoder(PROMPT_WIDTH, (side, side), (side * PATCH,) * 2, 16)
        self.mask_decoder = MaskDecoder(
            transformer_dim=PROMPT_WIDTH,
            transformer=TwoWayTransformer(2, PROMPT_WIDTH, num_heads=8, mlp_dim=2048),
        )
        self.accelerated: Callable[[torch.Tensor], torch.Tensor] | None = None

    @classmethod
    def from_hub(cls, name: str, runtime: Runtime, size: int = 1024) -> Sam:
        tensors = {}
        for key, tensor in open_tensors(fetch(name)).items():
            for pattern, replacement in _HUB_NAMES:
                key = re.sub(pattern, replacement, key)
            tensors[key] = tensor
        return cls.from_tensors(name, tensors).place(runtime, size)

    @classmethod
    def from_tensors(cls, source: object, tensors: Mapping[str, torch.Tensor]) -> Sam:
        with torch.device("meta"):
            sam = cls({key: tensor.shape for key, tensor in tensors.items()})
        check_tensors(source, sam.state_dict(), tensors)
        sam.load_state_dict({key: each.clone() for key, each in tensors.items()}, assign=True)
        return sam

    def place(self, runtime: Runtime, size: int = 1024) -> Sam:
        """The decoder stays float32: it is cheap, and half precision costs masks a tenth of IoU."""
        if size < 256 or size % PATCH:
            raise SesameError(f"SAM's input size must be a multiple of 16 from 256 up, not {size}")
        self.image_encoder.resample(size)
        runtime.place(self.image_encoder, self.image_encoder.blocks)
        for part in (self.prompt_encoder, self.mask_decoder):
            Runtime(runtime.device, torch.float32).place(part)
        return self

    @property
    def size(self) -> int:
        return self.image_encoder.img_size

    @property
    def device(self) -> torch.device:
        return self.mask_decoder.iou_token.weight.device

    def resized_shape(self, height: int, width: int) -> tuple[int, int]:
        scale = self.size / max(height, width)
        return max(int(height * scale + 0.5), 1), max(int(width * scale + 0.5), 1)

    def preprocess(self, image: np.ndarray) -> torch.Tensor:
        """(1, 3, size, size): long side to `size`, normalised, then padded right and below."""
        height, width = self.resized_shape(*image.shape[:2])
        pixels = _NORMALISE(resize(image, width, height, Image.Resampling.BILINEAR))
        return functional.pad(pixels, (0, self.size - width, 0, self.size - height))[None]

    def encode(self, image: np.ndarray) -> SamImage:
        encoder = self.accelerated or self.image_encoder
        return SamImage(encoder(self.preprocess(image).to(self.device)), *image.shape[:2])

    def box_prompts(self, image: SamImage, boxes: torch.Tensor) -> torch.Tensor:
        """(n, 4) corners as fractions of the frame -> (n, 2, 256). Differentiable."""
        share = torch.tensor([image.width, image.height]) / max(image.width, image.height)
        corners = boxes.view(-1, 2, 2).to(self.device) * share.to(self.device)
        roles = torch.cat([each.weight for each in self.prompt_encoder.point_embeddings[2:]])
        return self.prompt_encoder.pe_layer._pe_encoding(corners) + roles

    def decode(self, image: SamImage, prompts: torch.Tensor) -> torch.Tensor:
        """(n, tokens, 256) sparse prompts -> (n, size / 4, size / 4) mask logits."""
        logits, _ = self.mask_decoder(
            image.features,
            self.prompt_encoder.pe_layer(image.features.shape[2:])[None],
            prompts,
            self.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1),
            multimask_output=False,
        )
        return logits[:, 0]

    def upsample(self, image: SamImage, logits: torch.Tensor) -> torch.Tensor:
        """Decoder logits -> (n, height, width) over the frame."""
        height, width = self.resized_shape(image.height, image.width)
        padded = functional.interpolate(logits[:, None].float(), self.size, mode="bilinear")
        frame = (image.height, image.width)
        return functional.interpolate(padded[..., :height, :width], frame, mode="bilinear")[:, 0]

    def to_mask(self, image: SamImage, logits: torch.Tensor) -> np.ndarray:
        return (self.upsample(image, logits)[0] > 0).cpu().numpy()

    def draw(self, encoded: SamImage, box: Sequence[float]) -> np.ndarray:
        """(height, width) bool: what is in the box x0, y0, x1, y1, as fractions of the frame."""
        return self.masks(encoded, self.box_prompts(encoded, torch.tensor([box])))[0]

    def masks(self, image: SamImage, prompts: torch.Tensor) -> list[np.ndarray]:
        return [self.to_mask(image, self.decode(image, prompt[None])) for prompt in prompts]
