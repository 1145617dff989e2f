"""The LLaVA-1.5 inside the authors' release, with its own tokenisation and preprocessing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from torch import nn
from transformers import CLIPVisionConfig, CLIPVisionModel, LlamaConfig, LlamaModel

from sesame_ros.errors import SesameError
from sesame_ros.models.lmm.model import SEG, ImagePrompt, Lmm
from sesame_ros.runtime.hub import read_json
from sesame_ros.runtime.pixels import Normaliser, resize
from sesame_ros.vision.images import check_frame

# The weights were trained behind this text, so it is part of their format.
_SYSTEM = (
    "A chat between a curious user and an artificial intelligence assistant. The assistant gives "
    "helpful, detailed, and polite answers to the user's questions."
)
IMAGE_PLACEHOLDER = -200
_CLIP = Normaliser((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
_LLAMA_FIELDS = (
    "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads "
    "num_key_value_heads hidden_act max_position_embeddings rms_norm_eps rope_theta"
).split()


class ReleaseTokenizer:
    """transformers 4.31's slow Llama tokenizer. Today's AutoTokenizer gives other ids."""

    def __init__(self, folder: Path) -> None:
        try:
            self.pieces = SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
        except (OSError, RuntimeError) as error:
            raise SesameError(f"cannot read {folder / 'tokenizer.model'}: {error}") from error
        self.added: dict[str, int] = read_json(folder / "added_tokens.json")
        if missing := {SEG, "<im_start>", "<im_end>"} - self.added.keys():
            raise SesameError(f"{folder / 'added_tokens.json'} lacks {', '.join(sorted(missing))}")

    def encode(self, text: str) -> list[int]:
        """Text that stands between added tokens, which swallow the whitespace beside them."""
        return self.pieces.encode(text.strip())

    def decode(self, ids: Sequence[int]) -> str:
        names = {id_: name for name, id_ in self.added.items()}
        known = [id_ for id_ in ids if id_ in names or 0 <= id_ < self.pieces.vocab_size()]
        words: list[str] = []
        for added, group in groupby(known, names.__contains__):
            run = list(group)
            words += [names[id_] for id_ in run] if added else [self.pieces.decode(run)]
        return " ".join(filter(None, words))


class ReleaseLmm(Lmm):
    def __init__(
        self, config: dict[str, Any], tower: CLIPVisionConfig, tokenizer: ReleaseTokenizer
    ) -> None:
        super().__init__()
        llama = LlamaConfig(**{key: config[key] for key in _LLAMA_FIELDS if key in config})
        width = llama.hidden_size
        self.model = LlamaModel(llama)
        self.lm_head = nn.Linear(width, llama.vocab_size, bias=False)
        self.projector = nn.Sequential(
            nn.Linear(tower.hidden_size, width), nn.GELU(), nn.Linear(width, width)
        )
        self.tower = CLIPVisionModel(tower)
        self.tokenizer, self.crops = tokenizer, True
        self._tower_layer = config.get("mm_vision_select_layer", -2)
        self.new_token = None
        self.seg_id, self.eos_id = tokenizer.added[SEG], tokenizer.pieces.eos_id()

    @property
    def decoder(self) -> Any:
        return self.model

    @property
    def head(self) -> nn.Linear:
        return self.lm_head

    def preprocess(self, image: np.ndarray) -> torch.Tensor:
        """(3, side, side): the frame's central square."""
        side, (height, width) = self.tower.config.image_size, image.shape[:2]
        check_frame(width, height, max_megapixels=math.inf)
        shortest = min(height, width)
        resized = resize(image, side * width // shortest, side * height // shortest)
        top, left = (resized.shape[0] - side) // 2, (resized.shape[1] - side) // 2
        return _CLIP(resized[top : top + side, left : left + side])

    def image_prompt(self, image: np.ndarray) -> ImagePrompt:
        pixels = self.preprocess(image)[None].to(self.device, self.tower.dtype)
        layers = self.tower(pixels, output_hidden_states=True).hidden_states
        features = self.projector(layers[self._tower_layer][0, 1:])
        ids = torch.tensor(
            [
                self.tokenizer.pieces.bos_id(),
                *self.tokenizer.encode(f"{_SYSTEM} USER:"),
                self.tokenizer.added["<im_start>"],
                *[IMAGE_PLACEHOLDER] * len(features),
                self.tokenizer.added["<im_end>"],
            ]
        )
        return ImagePrompt(ids, ids == IMAGE_PLACEHOLDER, features, torch.arange(len(ids))[None])

    def question_ids(self, question: str, first: bool = True) -> list[int]:
        return self.tokenizer.encode(f"{'' if first else 'USER: '}{question} ASSISTANT:")

    def answer_ids(self, pieces: Sequence[str]) -> list[int]:
        ids = self.tokenizer.encode(pieces[0])
        for piece in pieces[1:]:
            ids += [self.seg_id, *self.tokenizer.encode(piece)]
        return [*ids, self.eos_id]

    def text(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids)
