"""A vocabulary as the encoders see it, and a noun's standing in it."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from tqdm import trange

from sesame_ros.language.vocabulary import Kin, Vocabulary, key_of
from sesame_ros.models.regions.encoders import RegionEncoders

_BATCH = 16
# Words that mean nothing to SigLIP crowd together, and match any crop a little.
_GIBBERISH = "qwxzv", "jkhgfd", "blorvax", "zintuk", "mnbvc", "frelbop"
_LIKE_GIBBERISH = 0.83  # rare real nouns, such as "credenza", reach 0.81


def caption(noun: str) -> str:
    """Both encoders were trained on such sentences, and know a rare noun better in one."""
    return f"a photo of {'an' if noun[0] in 'aeiou' else 'a'} {noun}."


def _is_gibberish(word: str, encoders: RegionEncoders) -> bool:
    if encoders.pieces(word) == 1:
        return False
    embed = encoders.appearance_text
    nonsense = embed.kept([caption(each) for each in _GIBBERISH]).mean(0, keepdim=True)
    return bool(torch.cosine_similarity(embed([caption(word)]), nonsense) >= _LIKE_GIBBERISH)


@dataclass
class Noun:
    """A noun phrase, ready to be looked for. Masks are over the vocabulary's names."""

    text: str
    kin: Kin
    open_vector: torch.Tensor  # (d,)
    appearance_vector: torch.Tensor  # (d,)
    own: torch.Tensor  # (names,) bool: it, and its kinds
    family: torch.Tensor  # (names,) bool: those, its head, and its head's other kinds
    rivals: torch.Tensor  # (names,) bool: what it cannot be
    printed: list[str]  # the words that would be on its label, if it may be a package
    strangeness: float  # from 0 to 1: whether it has a word that no encoder knows whole
    is_gibberish: bool  # one such word means nothing to them
    is_surface: bool  # such as a floor


@dataclass
class Names:
    vocabulary: Vocabulary
    open_vectors: torch.Tensor  # (names, d)
    appearance_vectors: torch.Tensor  # (names, d)

    @classmethod
    def embed(cls, vocabulary: Vocabulary, encoders: RegionEncoders, known: Names | None) -> Names:
        """Embed each name, but for those that `known` has from the same encoders."""
        have = dict(zip(known.vocabulary.names, known.vectors(), strict=True)) if known else {}
        due = [name for name in vocabulary.names if name not in have]
        for start in trange(0, len(due), _BATCH, desc="Names", leave=False):
            batch = due[start : start + _BATCH]
            towers = encoders.open_detector, encoders.appearance
            vectors = (tower.embed([*map(caption, batch)]).half().float() for tower in towers)
            have.update(zip(batch, zip(*vectors, strict=True), strict=True))
        rows = [have[name] for name in vocabulary.names]
        return cls(vocabulary, *map(torch.stack, zip(*rows, strict=True)))

    def vectors(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        return list(zip(self.open_vectors, self.appearance_vectors, strict=True))

    def mask(self, *groups: list[int]) -> torch.Tensor:
        mask = torch.zeros(len(self.vocabulary.names), dtype=torch.bool)
        mask[[index for group in groups for index in group]] = True
        return mask

    def kinds_of(self, noun: str) -> torch.Tensor:
        kin = self.vocabulary.kin(noun)
        return self.mask(kin.same, kin.narrower)

    def noun(self, text: str, encoders: RegionEncoders) -> Noun:
        vocabulary = self.vocabulary
        kin, index = vocabulary.kin(text), vocabulary.index(text)
        if index is None:
            vectors = (
                encoders.open_text([caption(text)])[0],
                encoders.appearance_text([caption(text)])[0],
            )
        else:
            vectors = self.open_vectors[index], self.appearance_vectors[index]
        own = self.mask(kin.same, kin.narrower)
        key, head = key_of(text), key_of(kin.head)
        in_package = vocabulary.is_a(kin.head, "package") or key in vocabulary.contents
        # A noun that is not in the vocabulary at all may be a brand.
        is_printed = in_package or not (kin.same or kin.narrower or kin.head)
        family = own | self.kinds_of(kin.head or "package") if kin.head or is_printed else own
        new = [word for word in text.split() if not vocabulary.stems >= set(key_of(word))]
        pieces = max((encoders.pieces(word) for word in new if word != "of"), default=1)
        return Noun(
            text,
            kin,
            *vectors,
            own,
            family,
            ~(own | self.mask(kin.broader)),
            [word for word in key[: len(key) - len(head)] if word != "and"] if is_printed else [],
            min((pieces - 1) / 2, 1.0),
            any(_is_gibberish(word, encoders) for word in new),
            vocabulary.is_a(text, "surfaces"),
        )
