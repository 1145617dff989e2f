"""What SESAME needs from a large multimodal model, whichever one it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

SEG = "[SEG]"


@dataclass
class ImagePrompt:
    """The prompt up to where the question starts. It depends on the frame alone."""

    ids: torch.Tensor  # (length,)
    is_image: torch.Tensor  # (length,) bool
    features: torch.Tensor  # (image tokens, width)
    positions: torch.Tensor  # (axes, length): one axis, or time, row and column for Qwen-VL
    # Qwen3-VL's: (layers, image tokens, width), added to the output of the first layers.
    deepstack: torch.Tensor | None = None

    def text_positions(self, offsets: torch.Tensor) -> torch.Tensor:
        """Positions of the tokens that stand `offsets` after this prompt."""
        return (offsets + int(self.positions.max()) + 1).expand(len(self.positions), -1)


class NewToken(nn.Module):
    """A token past the end of the vocabulary, so that the base matrices never change shape."""

    def __init__(self, embeddings: torch.Tensor, head: torch.Tensor) -> None:
        super().__init__()
        self.read = nn.Parameter(embeddings.detach().float().mean(0))
        self.write = nn.Parameter(head.detach().float().mean(0))


class Lmm(nn.Module, ABC):
    seg_id: int
    eos_id: int
    new_token: NewToken | None
    crops: bool  # it is shown only the centre square of a picture

    @property
    @abstractmethod
    def decoder(self) -> Any:
        """A transformers text model whose output comes after its final norm."""

    @property
    @abstractmethod
    def head(self) -> nn.Linear: ...

    @abstractmethod
    def image_prompt(self, image: np.ndarray) -> ImagePrompt: ...

    @abstractmethod
    def question_ids(self, question: str, first: bool = True) -> list[int]:
        """From the end of the image prompt, or of the last answer, to the start of the reply.

        Whatever `question` holds stays text.
        """

    @abstractmethod
    def answer_ids(self, pieces: Sequence[str]) -> list[int]:
        """A whole reply, with a [SEG] between each two pieces of text."""

    @abstractmethod
    def text(self, ids: Sequence[int]) -> str: ...

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    @property
    def dtype(self) -> torch.dtype:
        return self.decoder.norm.weight.dtype  # the embeddings are float32 while they are trained

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        ids, table = ids.to(self.device), self.decoder.get_input_embeddings()
        if self.new_token is None:
            return table(ids).to(self.dtype)
        is_new = ids == self.seg_id
        known = table(ids.masked_fill(is_new, 0)).to(self.dtype)
        return torch.where(is_new[..., None], self.new_token.read.to(known.dtype), known)

    def embed_image_prompt(self, prompt: ImagePrompt) -> torch.Tensor:
        embeddings = self.embed(prompt.ids.masked_fill(prompt.is_image, 0))
        where = prompt.is_image.to(self.device)[:, None]
        return embeddings.masked_scatter(where, prompt.features.to(embeddings))

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        logits = self.head(states.to(self.head.weight.dtype)).float()
        if self.new_token is None:
            return logits
        return torch.cat([logits, (states.float() @ self.new_token.write)[..., None].float()], -1)

    def states(
        self,
        embeddings: torch.Tensor,
        positions: torch.Tensor,
        visible: torch.Tensor,
        cache: Any = None,
        prompts: Sequence[ImagePrompt] = (),
    ) -> torch.Tensor:
        """Last hidden states (batch, n, width).

        `positions` is (axes, batch, n). `visible` (batch, n, keys) says what each token may attend
        to, which lets independent questions follow one image prompt in one row. `prompts` are those
        that the rows start with, unless they are in the cache.
        """
        mask = torch.zeros_like(visible, dtype=embeddings.dtype)
        mask = mask.masked_fill(~visible, torch.finfo(embeddings.dtype).min)[:, None]
        positions = positions[0] if len(positions) == 1 else positions
        # By position: transformers renamed the cache argument within version 5.
        inputs, deepstack = (
            (None, mask, positions, cache, embeddings),
            _deepstack(prompts, embeddings),
        )
        output = self.decoder(*inputs, use_cache=cache is not None, **deepstack)
        return output.last_hidden_state

    @contextmanager
    def watching(self, prompt: ImagePrompt) -> Iterator[list[torch.Tensor]]:
        """Collects each layer's attention to the image: (heads, tokens read, image tokens)."""
        layers: list[torch.Tensor] = []
        columns, config = prompt.is_image.nonzero()[:, 0], self.decoder.config
        hooks = [
            layer.self_attn.register_forward_hook(
                lambda _module, _inputs, output: layers.append(output[1][0, :, :, columns])
            )
            for layer in self.decoder.layers
        ]
        # The fused kernels never form the weights.
        usual, config._attn_implementation = config._attn_implementation, "eager"
        try:
            yield layers
        finally:
            config._attn_implementation = usual
            for hook in hooks:
                hook.remove()


def _deepstack(prompts: Sequence[ImagePrompt], embeddings: torch.Tensor) -> dict[str, Any]:
    """The decoder's arguments for the prompts' DeepStack features, if they have any."""
    if not (features := [each.deepstack for each in prompts if each.deepstack is not None]):
        return {}
    is_image = torch.zeros(embeddings.shape[:2], dtype=torch.bool)
    for row, prompt in zip(is_image, prompts, strict=True):
        row[: len(prompt.ids)] = prompt.is_image
    return {
        "visual_pos_masks": is_image.to(embeddings.device),
        "deepstack_visual_embeds": list(torch.cat([each.to(embeddings) for each in features], 1)),
    }


def branching_mask(shared: int, lengths: Sequence[int]) -> torch.Tensor:
    """Visibility for `shared` tokens followed by runs that see those and themselves, causally."""
    owner = torch.arange(len(lengths) + 1).repeat_interleave(torch.tensor([shared, *lengths]))
    return ((owner[:, None] == owner) | (owner == 0)).tril()
