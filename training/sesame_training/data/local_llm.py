"""A chat model that runs on this machine, in place of an endpoint."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from sesame_ros.engines.scene import Scene
from sesame_ros.engines.talker import Talker
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.hub import fetch, load_pretrained
from sesame_ros.runtime.progress import Progress

MAX_TOKENS = 768


class LocalChat:
    """`sees` picks an image-text model rather than a text one."""

    def __init__(self, name: str, sees: bool) -> None:
        runtime = Runtime.choose()
        if sees:
            self._talker = Talker(HubLmm(name, runtime))
        else:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(
                fetch(name), trust_remote_code=False
            )
            self._model = load_pretrained(AutoModelForCausalLM, name, dtype=runtime.dtype).to(
                runtime.device
            )

    @torch.inference_mode()
    def __call__(self, prompt: str, photo: np.ndarray | None) -> str:
        if photo is not None:
            return self._talker.say(Scene(photo), prompt, Progress())
        for token in self._tokenizer.get_added_vocab():  # a dataset's text must not end the turn
            prompt = prompt.replace(token, " ".join(token))
        inputs = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_tensors="pt"
        ).to(self._model.device)
        ids = self._model.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)[0]
        return self._tokenizer.decode(ids[inputs["input_ids"].shape[1] :], skip_special_tokens=True)
