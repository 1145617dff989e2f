"""The networks behind the region encoders, cut down to what the cascade takes from each."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import load_pretrained
from sesame_ros.runtime.towers import Tower

Outputs = tuple[torch.Tensor, ...]
MOST_PHRASES, MOST_CROPS = 1024, 32  # in a batch


def _load(kind: str, folder: Path) -> Any:
    return load_pretrained(kind, folder, dtype=torch.float32)


class DetectorTower(Tower):
    """(1, 3, height, width) -> class logits, and boxes as centre and size."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = _load("AutoModelForObjectDetection", folder)

    def tolerant(self) -> list[nn.Module]:
        """Only DETR's own was checked in 8 bits, and another may have no such part."""
        return [self.model.model.encoder] if self.model.config.model_type == "detr" else []

    def place(self, runtime: Runtime) -> Tower:
        self.model.to(memory_format=torch.channels_last)
        if runtime.dtype == torch.float16:  # masked fused attention exports as float32
            self.model.set_attn_implementation("eager")
        return super().place(runtime)

    def forward(self, pixels: torch.Tensor) -> Outputs:
        output = self.model(pixels.to(self.model.dtype))
        return output.logits[0].float(), output.pred_boxes[0].float()


class _Patches(nn.Module):
    """The convolution that cuts a picture into patches, as a product, which can be 8-bit."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.side, kernel = convolution.kernel_size[0], convolution.weight.data.flatten(1)
        self.product = nn.Linear(kernel.shape[1], len(kernel), bias=False)
        self.product.weight.data = kernel
        self.weight = nn.Parameter(kernel.new_zeros(1))  # transformers asks for its dtype

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        cells = int(pixels.shape[-1]) // self.side
        cut = pixels.reshape(3, cells, self.side, cells, self.side).permute(1, 3, 0, 2, 4)
        return self.product(cut.reshape(1, cells**2, -1)).transpose(1, 2)


class OwlImageTower(Tower):
    """(1, 3, side, side) -> for each patch: a box, and the weights and bias that score a phrase."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = _load("OwlViTForObjectDetection", folder)
        del self.model.owlvit.text_model
        embeddings = self.model.owlvit.vision_model.embeddings
        embeddings.patch_embedding = _Patches(embeddings.patch_embedding)

    def tolerant(self) -> list[nn.Module]:
        return [self.model.owlvit.vision_model]

    def place(self, runtime: Runtime) -> Tower:
        from sesame_ros.runtime.attention import use_products

        super().place(runtime)
        model = self.model
        use_products(model.owlvit.vision_model, runtime.device, runtime.dtype)
        model.box_head.float()  # bfloat16 would round coordinates to several pixels
        model.box_bias = model.compute_box_bias(model.num_patches_height, model.num_patches_width)
        return self

    def forward(self, pixels: torch.Tensor) -> Outputs:
        head = self.model.class_head
        grid = self.model.image_embedder(pixels.to(head.dense0.weight.dtype))[0]
        patches = grid.flatten(1, 2)
        scale = functional.elu(head.logit_scale(patches).float())[0] + 1
        return (
            self.model.box_predictor(patches.float(), grid)[0],
            functional.normalize(head.dense0(patches)[0].float(), dim=1) * scale,
            (head.logit_shift(patches)[0].float() * scale)[:, 0],
        )


class _Pooled(Tower):
    """A batch -> unit vectors."""

    def __init__(self, model: Any, project: Callable[[Any], Any] | None = None) -> None:
        super().__init__()
        self.model, self.project = model, project or nn.Identity()

    def tolerant(self) -> list[nn.Module]:
        return [self.model.encoder]

    def forward(self, inputs: torch.Tensor) -> Outputs:
        return (functional.normalize(self.project(self.pool(inputs)).float(), dim=1),)

    def pool(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.model(inputs).pooler_output


def owl_text_tower(folder: Path) -> Tower:
    both = _load("OwlViTForObjectDetection", folder).owlvit
    return _Pooled(both.text_model, both.text_projection)


def siglip_text_tower(folder: Path) -> Tower:
    return _Pooled(_load("SiglipModel", folder).text_model)


class SiglipImageTower(_Pooled):
    def __init__(self, folder: Path) -> None:
        super().__init__(_load("SiglipModel", folder).vision_model)

    def pool(self, inputs: torch.Tensor) -> torch.Tensor:
        pixels = inputs.to(self.model.post_layernorm.weight.dtype)
        return self.model(pixels, interpolate_pos_encoding=True).pooler_output
