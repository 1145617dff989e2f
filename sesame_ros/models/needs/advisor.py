"""Names the things that would serve a need. It sees no picture: its names are then looked for."""

from __future__ import annotations

import re
from collections.abc import Callable

import torch

from sesame_ros.language.speech import without_article
from sesame_ros.runtime.hub import fetch, load_pretrained

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
MOST_NAMES, _KEPT_NEEDS = 4, 64
_MOST_TOKENS, _MOST_WORDS = 16, 4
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

Need: the animal that gives wool
Objects: sheep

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
        self._known: dict[str, list[str]] = {}  # a robot asks the same as it looks around

    def _ids(self, text: str) -> torch.Tensor:
        return torch.tensor([self._tokenizer.encode(text)], device=self._device)

    def names(self, need: str, check: Callable[[], None]) -> list[str]:
        """Best first. `need` is one line."""
        self._known[need] = self._known.pop(need, []) or self._think(need, check)
        if len(self._known) > _KEPT_NEEDS:
            del self._known[next(iter(self._known))]
        return self._known[need]

    def _think(self, need: str, check: Callable[[], None]) -> list[str]:
        if added := self._cache.get_seq_length() - self._length:
            self._cache.crop(-added)
        ids, text = self._ids(f" {need}\nObjects:"), ""
        written: list[int] = []
        while len(written) < _MOST_TOKENS and "\n" not in text:
            check()
            ids = self._model(ids, past_key_values=self._cache).logits[:, -1:].argmax(-1)
            written.append(int(ids))
            text = self._tokenizer.decode(written)
        line, is_whole, _ = text.partition("\n")
        return listed_names(line if is_whole else line.rpartition(",")[0])


def listed_names(text: str) -> list[str]:
    """The first few of a model's list. An entry as long as a sentence is no name."""
    entries = [re.findall(r"[a-z]+", each) for each in re.split(r"[,\n]|\band\b", text.lower())]
    names = [without_article(" ".join(it)) for it in entries if 0 < len(it) <= _MOST_WORDS]
    return [*dict.fromkeys(names)][:MOST_NAMES]
