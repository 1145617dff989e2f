"""transformers' image-text models (SmolVLM, LLaVA, Qwen-VL) as SESAME's LMM."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import nn
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from sesame_ros.errors import SesameError
from sesame_ros.models.lmm.model import SEG, ImagePrompt, Lmm, NewToken
from sesame_ros.runtime.attention import use_products
from sesame_ros.runtime.checkpoints import open_tensors
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained
from sesame_ros.runtime.quantize import MEMORY_ADVICE, bytes_needed, quantize_decoder

_MARK = "\ue000"  # a private-use character that shows where a chat template puts each message
_MAX_SIDE = 1024  # Qwen-VL's token count grows with the frame


def _refuse_unsupported(name: object, config: Any) -> None:
    """Our decoding gives each layer one mask and one cache. Other designs would answer wrongly."""
    layers = set(getattr(config.get_text_config(), "layer_types", None) or ()) - {"full_attention"}
    keys = vars(config) | vars(getattr(config, "vision_config", config))
    has_deepstack = any(key.startswith("deepstack") and each for key, each in keys.items())
    if layers or (has_deepstack and not config.model_type.startswith("qwen3_vl")):
        feature = f"{' and '.join(sorted(layers))} layers" if layers else "DeepStack features"
        raise SesameError(
            f"{name} is not supported, because of the {feature} of {config.model_type}: "
            "use SmolVLM, LLaVA-1.5, Qwen2-VL or Qwen3-VL"
        )


class HubLmm(Lmm):
    def __init__(self, name: str | Path, runtime: Runtime, bits: int = 0) -> None:
        super().__init__()
        folder = fetch(name)
        _refuse_unsupported(name, AutoConfig.from_pretrained(folder, trust_remote_code=False))
        needed = bytes_needed(open_tensors(folder), runtime, bits)
        runtime.require(needed, str(name), MEMORY_ADVICE)
        self.processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        self.model = load_pretrained(AutoModelForImageTextToText, name, dtype=runtime.dtype)
        if bits:
            quantize_decoder(self.decoder, bits, runtime)
        use_products(self.decoder, runtime.device, runtime.dtype)
        if tower := getattr(self.model.model, "vision_model", None):  # SmolVLM's
            use_products(runtime.place(tower, tower.encoder), runtime.device, runtime.dtype)
        # No cast here: the rotary frequencies must stay float32.
        self.model.eval().requires_grad_(False).to(runtime.device)
        self.crops = bool(getattr(self.processor.image_processor, "do_center_crop", False))
        self.new_token, self.uses_deepstack = None, True
        self.seg_id = self.head.out_features
        self._read_chat_template(name)

    def _read_chat_template(self, name: object) -> None:
        tokenizer, said = self.processor.tokenizer, {"type": "text", "text": _MARK}
        turns = [
            {"role": "user", "content": [{"type": "image"}, said]},
            {"role": "assistant", "content": [said]},
            {"role": "user", "content": [said]},
        ]
        pieces = self.processor.apply_chat_template(turns, add_generation_prompt=True).split(_MARK)
        if len(pieces) != 4:
            raise SesameError(f"the chat template of {name} does not take an image and two turns")
        self._opening, before_answer, after_answer, closing = pieces
        self._answer_lead = before_answer.removeprefix(closing)
        self._closing_ids = tokenizer.encode(closing, add_special_tokens=False)
        between = tokenizer.encode(after_answer, add_special_tokens=False)
        ends_turn = between[0] in tokenizer.added_tokens_decoder
        self.eos_id = between[0] if ends_turn else tokenizer.eos_token_id
        self._between_ids = between[1:] if ends_turn else between
        # Without its added tokens, the tokenizer spells out a typed "<image>" like any other text.
        plain = json.loads(tokenizer.backend_tokenizer.to_str())
        plain.update(added_tokens=[], truncation=None, padding=None)
        self._plain = Tokenizer.from_str(json.dumps(plain))

    def add_seg_token(self) -> None:
        table = self.decoder.get_input_embeddings()
        self.new_token = NewToken(table.weight, self.head.weight).to(self.device)

    @property
    def decoder(self) -> Any:
        return self.model.get_decoder()

    @property
    def head(self) -> nn.Linear:
        return self.model.get_output_embeddings()

    def image_prompt(self, image: np.ndarray) -> ImagePrompt:
        picture = Image.fromarray(image)
        picture.thumbnail((_MAX_SIDE, _MAX_SIDE))
        options = {}
        if tile := getattr(self.processor.image_processor, "max_image_size", None):
            options = {"do_image_splitting": False, "size": tile}
        inputs = self.processor(
            text=self._opening, images=[picture], return_tensors="pt", **options
        )
        ids, core = inputs["input_ids"], self.model.model
        is_image = ids == self.model.config.image_token_id
        grid = {key: inputs[key].to(self.device) for key in ["image_grid_thw"] if key in inputs}
        pixels = inputs["pixel_values"].to(self.device, self.dtype)
        seen = core.get_image_features(pixels, **grid)
        features, deepstack = torch.cat(list(seen.pooler_output)), None
        if self.uses_deepstack and (layers := getattr(seen, "deepstack_features", None)):
            # Each is a tensor, or in later versions of transformers a tuple with one per image.
            deepstack = torch.stack([torch.vstack(list(layer)) for layer in layers])
        positions = torch.arange(ids.shape[1])[None]
        if grid:
            positions = core.get_rope_index(ids, is_image.int(), inputs["image_grid_thw"])[0][:, 0]
        return ImagePrompt(ids[0], is_image[0], features.flatten(0, -2), positions, deepstack)

    def text_ids(self, text: str) -> list[int]:
        return self._plain.encode(text, add_special_tokens=False).ids

    def question_ids(self, question: str, first: bool = True) -> list[int]:
        return [*([] if first else self._between_ids), *self.text_ids(question), *self._closing_ids]

    def answer_ids(self, pieces: Sequence[str]) -> list[int]:
        ids = self.text_ids(self._answer_lead + pieces[0].rstrip())
        for piece in pieces[1:]:
            ids += [self.seg_id, *self.text_ids(piece.rstrip())]
        return [*ids, self.eos_id]

    def text(self, ids: Sequence[int]) -> str:
        decode = self.processor.tokenizer.decode
        runs = [(seg, list(run)) for seg, run in groupby(ids, lambda id_: id_ == self.seg_id)]
        return "".join(
            f" {SEG}" * len(run) if seg else decode(run, skip_special_tokens=True)
            for seg, run in runs
        ).strip()
