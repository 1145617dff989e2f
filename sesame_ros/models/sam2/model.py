"""SAM 2, a step at a time. The caller keeps the memories, so nothing here grows with a video."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional
from transformers import Sam2VideoModel

from sesame_ros.errors import SesameError
from sesame_ros.models.sam2.drawer import Sam2Drawer, is_sam2
from sesame_ros.models.sam2.encoder import Features
from sesame_ros.models.sam2.memory import Memory, MemoryAttention
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import load_pretrained

SIDE_STEP = 224  # the encoder's attention windows tile a multiple of this, but for hiera-large's
_SURE = 10.0  # the logit that SAM 2 gives to a mask that is known


@dataclass
class Prediction:
    logits: np.ndarray  # (side / 4, side / 4) float32; above 0 on the object
    presence: float  # a logit: above 0, the object is in the picture
    quality: float  # the mask's IoU, as the model expects it
    pointer: torch.Tensor


class Sam2:
    """Pictures are (side, side, 3) uint8 RGB. Call it under `torch.inference_mode`."""

    def __init__(self, name: str, runtime: Runtime, side: int) -> None:
        if side % SIDE_STEP or side < SIDE_STEP:
            raise SesameError(f"SAM 2's input size must be a multiple of {SIDE_STEP}, not {side}")
        if not is_sam2(name):
            raise SesameError(f"{name} is not SAM 2 for video")
        self.runtime, self.side = runtime, side
        self._still = Sam2Drawer(name, runtime, side)  # for its encoder, under any back end
        network = load_pretrained(Sam2VideoModel, name)
        del network.vision_encoder
        # As with SAM, the decoder is cheap and loses accuracy in half precision.
        self._network = Runtime(runtime.device, torch.float32).place(network)
        runtime.place(network.memory_attention)
        cells = side // 16
        self._attend = MemoryAttention(network, cells)
        centres = (torch.arange(cells) + 0.5) / cells
        grid = torch.stack(torch.meshgrid(centres, centres, indexing="xy"), 2).to(runtime.device)
        self._places = network.shared_image_embedding(grid).permute(2, 0, 1)[None]

    def encode(self, picture: np.ndarray) -> Features:
        return Features(*self._still.encode(picture).features)

    def begin(self, features: Features, mask: np.ndarray) -> Memory:
        """The memory of a known mask: (side, side), from 0 to 1."""
        network = self._network
        known = torch.from_numpy(mask).float()[None, None].to(self.runtime.device)
        prompt = network.prompt_encoder.mask_embed(network.mask_downsample(known))
        _, qualities, tokens, presence = self._decode(features, features.coarse, prompt)
        pointer = network.object_pointer_proj(tokens[qualities.argmax(0, True)][0])
        pointer = torch.where(presence > 0, pointer, network.no_object_pointer[0])
        return self._memory(features, (known > 0.5).float(), pointer)

    def predict(
        self, features: Features, first: Memory, recent: Sequence[Memory]
    ) -> list[Prediction]:
        """Three readings, such as a part and the whole. `recent` has at most six, newest first."""
        no_prompt = self._network.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1)
        informed = self._attend(features.coarse, first, recent)
        masks, qualities, tokens, presence = self._decode(features, informed, no_prompt)
        # One copy from the device, so that the host waits for it once.
        packed = torch.cat([presence, qualities, masks.flatten()]).cpu().numpy()
        scores, logits = packed[1 : 1 + len(masks)], packed[1 + len(masks) :].reshape(masks.shape)
        readings = zip(logits, scores, self._network.object_pointer_proj(tokens), strict=True)
        return [Prediction(it, float(packed[0]), float(score), at) for it, score, at in readings]

    def remember(self, features: Features, prediction: Prediction) -> Memory:
        logits = torch.from_numpy(prediction.logits)[None, None].to(self.runtime.device)
        mask = functional.interpolate(logits, scale_factor=4.0, mode="bilinear").sigmoid()
        return self._memory(features, mask, prediction.pointer)

    def _memory(self, features: Features, mask: torch.Tensor, pointer: torch.Tensor) -> Memory:
        tokens, _ = self._network.memory_encoder(features.coarse, (2 * mask - 1) * _SURE)
        return Memory(tokens[0].flatten(1).T, pointer)

    def _decode(
        self, features: Features, coarse: torch.Tensor, dense: torch.Tensor
    ) -> list[torch.Tensor]:
        """Three masks, their qualities, their tokens, and the presence."""
        no_points = self._network.prompt_encoder.not_a_point_embed.weight.expand(1, 1, 2, -1)
        outputs = self._network.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self._places,
            sparse_prompt_embeddings=no_points,
            dense_prompt_embeddings=dense,
            multimask_output=True,
            high_resolution_features=[features.fine, features.middle],
        )
        return [each[0, 0] for each in outputs]
