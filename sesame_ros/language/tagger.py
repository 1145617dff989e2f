"""A small BERT that says what an utterance is for, and each word's span and role in it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from tokenizers.models import WordPiece
from torch import nn

from sesame_ros.errors import SesameError
from sesame_ros.language.tags import Act, Role, Span, Word
from sesame_ros.migrations import tagger as migration

FORMAT_VERSION = 2
FILE_NAME = "parser.safetensors"
SHIPPED = Path(__file__).parents[1] / "weights" / "commands"
MAX_WORDS = 80
_PIECES_OF_A_WORD = 3
_HEAD_WIDTH = 32
_SURE_OF_ACT = 0.5
Chances = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


class Tagger(nn.Module):
    def __init__(self, pieces: list[str], width: int, layers: int, plain: Sequence[str]) -> None:
        """`pieces` open with "[UNK]" and "[CLS]". Only the words in `plain` may say nothing."""
        super().__init__()
        self.pieces, self.plain = pieces, frozenset(plain)
        self._splitter = WordPiece({p: i for i, p in enumerate(pieces)}, unk_token=pieces[0])
        self.words = nn.Parameter(torch.zeros(len(pieces), width), requires_grad=False)
        self.positions = nn.Parameter(torch.zeros(1 + MAX_WORDS * _PIECES_OF_A_WORD, width))
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, width // _HEAD_WIDTH, 4 * width, 0.0, "gelu", batch_first=True
            )
            for _ in range(layers)
        )
        self.act, self.span, self.role = (nn.Linear(width, len(it)) for it in (Act, Span, Role))

    def split(self, words: Sequence[str]) -> tuple[list[int], list[int]]:
        """The ids of the pieces, after "[CLS]"; and where each word's first piece stands."""
        ids, starts = [1], []
        for word in words:
            starts.append(len(ids))
            ids += [piece.id for piece in self._splitter.tokenize(word)][:_PIECES_OF_A_WORD]
        return ids, starts

    def forward(self, vectors: torch.Tensor) -> Chances:
        """Rows of `words`, (batch, pieces, width), to logits: of the act, then for each piece."""
        states = self.norm(vectors + self.positions[: vectors.shape[1]])
        for layer in self.layers:
            states = layer(states)
        return self.act(states.mean(1)), self.span(states), self.role(states)

    @torch.inference_mode()
    def tag(self, words: Sequence[str]) -> Chances:
        """Of each act, (acts,); and for up to MAX_WORDS, (words, spans) and (words, roles)."""
        ids, starts = self.split(words)
        acts, spans, roles = (each[0].softmax(-1) for each in self(self.words[ids][None]))
        roles = roles[starts]
        return acts, spans[starts], roles

    def serialised(self) -> bytes:
        """A matrix takes a byte a number, and a scale for each row."""
        tensors = {}
        for name, tensor in self.state_dict().items():
            if tensor.dim() == 2:
                tensors[f"{name}.scales"] = scales = tensor.abs().amax(1, True).clamp(1e-8) / 127
                tensor = (tensor / scales).round().char()
            tensors[name] = tensor
        about = {"pieces": self.pieces, "layers": len(self.layers), "plain": sorted(self.plain)}
        return save(tensors, {"format_version": str(FORMAT_VERSION), "about": json.dumps(about)})


def read_tagger(folder: Path) -> Tagger:
    path = folder / FILE_NAME
    try:
        with safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            stored = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError) as error:
        raise SesameError(f"cannot read the command tagger {path}: {error}") from error
    if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
        raise SesameError(f"{path} has format version {version}, not {FORMAT_VERSION}")
    about = json.loads(metadata["about"])
    with torch.random.fork_rng([]):  # a first parse must not disturb a seeded run
        tagger = Tagger(about["pieces"], stored["words"].shape[1], about["layers"], about["plain"])
    tagger.load_state_dict(
        {name: stored[name] * stored.get(f"{name}.scales", 1) for name in tagger.state_dict()}
    )
    tagger.tag = migration.upgrade(folder, tagger.tag)  # type: ignore[method-assign,assignment]
    return tagger.eval()


@cache
def shipped_tagger() -> Tagger:
    return read_tagger(SHIPPED)


@lru_cache(512)
def _chances(tagger: Tagger, words: tuple[str, ...]) -> Chances:
    """One query is parsed several times: by the conversation, the engine and the memory."""
    return tagger.tag(words)


def tag_utterance(said: Sequence[str], tagger: Tagger) -> tuple[Act | None, list[Word]]:
    """The act is None if the tagger cannot tell."""
    acts, spans, roles = _chances(tagger, tuple(said))
    words = [
        Word(text, _role(tagger, text, role), Span(int(span.argmax())))
        for text, span, role in zip(said, spans, roles, strict=True)
    ]
    act = Act(int(acts.argmax())) if acts.max() >= _SURE_OF_ACT else None
    return act, words


def tag_phrase(said: Sequence[str]) -> list[Word]:
    """For words that are known to describe one thing. Those past MAX_WORDS are left to a model."""
    tagger, rest = shipped_tagger(), [Word(text, Role.LOOK) for text in said[MAX_WORDS:]]
    _, spans, roles = _chances(tagger, tuple(said[:MAX_WORDS]))
    resumes = (Span.RESUME if each.argmax() == Span.RESUME else Span.MORE for each in spans)
    tagged = zip(said, roles, resumes, strict=False)
    return [Word(text, _role(tagger, text, each), span) for text, each, span in tagged] + rest


def _role(tagger: Tagger, word: str, chances: torch.Tensor) -> Role:
    """No word is passed over but those that were taught as saying nothing."""
    role = Role(int(chances.argmax()))
    return Role.LOOK if role is Role.PLAIN and word.isalnum() and word not in tagger.plain else role
