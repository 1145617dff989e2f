"""The two text encoders' tokenizers. Those of transformers take seconds to import."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from sesame_ros.runtime.hub import read_json

_CLIP_START, _CLIP_END = "<|startoftext|>", "<|endoftext|>"
_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


class Tokens:
    def __init__(self, tokenizer: Tokenizer, limit: int) -> None:
        self._tokenizer, self.limit = tokenizer, limit
        tokenizer.enable_truncation(limit)
        tokenizer.encode_special_tokens = True  # a typed "</s>" is text

    @classmethod
    def of_owl(cls, folder: Path) -> Tokens:
        """CLIP's. It reads causally, up to the end token, so the padding needs no mask."""
        files = (str(folder / name) for name in ("vocab.json", "merges.txt"))
        clip = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
        clip.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
        clip.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_CLIP_WORDS), "removed", invert=True),
                pre_tokenizers.ByteLevel(add_prefix_space=False),
            ]
        )
        clip.post_processor = processors.TemplateProcessing(
            f"{_CLIP_START} $A {_CLIP_END}",
            special_tokens=[(each, clip.token_to_id(each)) for each in (_CLIP_START, _CLIP_END)],
        )
        clip.enable_padding()
        return cls(clip, _positions(folder, 16))

    @classmethod
    def of_siglip(cls, folder: Path) -> Tokens:
        """It reads its last position, so it only works with the padding that it was trained on."""
        siglip, length = Tokenizer.from_file(str(folder / "tokenizer.json")), _positions(folder, 64)
        padding = read_json(folder / "tokenizer_config.json")["pad_token"]
        siglip.enable_padding(pad_id=siglip.token_to_id(padding), length=length)
        return cls(siglip, length)

    def __call__(self, phrases: Sequence[str]) -> torch.Tensor:
        """(phrases, tokens) ids."""
        return torch.tensor([each.ids for each in self._tokenizer.encode_batch([*phrases])])

    def pieces(self, word: str) -> int:
        return sum(self._tokenizer.encode(word, add_special_tokens=False).attention_mask)


def _positions(folder: Path, usual: int) -> int:
    """A config leaves out what is usual for its architecture."""
    config = read_json(folder / "config.json")["text_config"]
    return int(config.get("max_position_embeddings", usual))
