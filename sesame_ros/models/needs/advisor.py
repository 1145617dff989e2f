"""Names the things that would serve a need. It sees no picture: its names are then looked for."""

from __future__ import annotations

import re
from collections.abc import Callable

import torch

from sesame_ros.runtime.hub import fetch, load_pretrained

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
MOST_NAMES = 4
_MOST_TOKENS = 16
_EXAMPLES = """A person tells a robot what they need. The robot lists common objects that would \
serve, best first.

Need: something to carry groceries in
Objects: bag, basket, backpack, box

Need: my shoes are muddy
Objects: brush, cloth, sponge

Need: the thing that needs ironing
Objects: shirt, trousers, dress

Need: where can i hang my coat
Objects: hook, hanger, wardrobe

Need: something to serve soup in
Objects: bowl, cup, pot

Need: something to tighten a screw with
Objects: screwdriver

Need:"""


class Advisor:
    def __init__(self, device: torch.device) -> None:
        from transformers import AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(fetch(MODEL), split_special_tokens=True)
        # Half of float32's memory, also on a processor that is slower for it.
        model = load_pretrained("AutoModelForCausalLM", MODEL, dtype=torch.bfloat16)
        self._model, self._device = model.to(device), device
        self._cache = self._model(self._ids(_EXAMPLES), use_cache=True).past_key_values
        self._length = self._cache.get_seq_length()

    def _ids(self, text: str) -> torch.Tensor:
        return torch.tensor([self._tokenizer.encode(text)], device=self._device)

    def names(self, need: str, check: Callable[[], None]) -> list[str]:
        """Best first. `need` is one line."""
        if added := self._cache.get_seq_length() - self._length:
            self._cache.crop(-added)
        ids, written, text = self._ids(f" {need}\nObjects:"), [], ""
        while len(written) < _MOST_TOKENS and "\n" not in text:
            check()
            ids = self._model(ids, past_key_values=self._cache).logits[:, -1:].argmax(-1)
            written.append(int(ids))
            text = self._tokenizer.decode(written)
        line, is_whole, _ = text.lower().partition("\n")
        names = [" ".join(re.findall(r"[a-z]+", each)) for each in line.split(",")]
        return [*dict.fromkeys(filter(None, names if is_whole else names[:-1]))][:MOST_NAMES]
