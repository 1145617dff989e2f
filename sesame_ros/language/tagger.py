"""A small BiLSTM that says what an utterance is for, and each word's part in it. NumPy only."""

from __future__ import annotations

import json
import re
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from tokenizers.models import WordPiece

from sesame_ros.errors import SesameError

FORMAT_VERSION = 1
FILE_NAME = "tagger.safetensors"
LAYERS = 2
WORD = re.compile(r"[^\W_]+|[^\w\s]")


class Intent(IntEnum):
    FIND = 0
    BARE = 1  # already a referring expression, with nothing to strip
    QUESTION = 2
    CONDITIONAL = 3  # "if there is no X, find Y"
    OPEN_CONDITIONAL = 4  # any other condition
    REFUSAL = 5  # "don't bring me the cup"
    NOTHING = 6  # "thanks", "turn left"


class Tag(IntEnum):
    OTHER = 0
    THING = 1  # the first word of a thing to look for
    INSTEAD = 2  # the first word of what will do in its place
    MORE = 3  # a later word of either
    WITHDRAWN = 4  # named, but not wanted: "[the red mug], no, the blue one"
    GOAL = 5  # where the thing is to go


def split_words(text: str) -> list[str]:
    """Lower-case words, with each punctuation mark as a word of its own."""
    return WORD.findall(text.lower())


class Lexicon:
    """A pretrained vector for any word, so that the tagger copes with words it never met."""

    def __init__(self, pieces: list[str], vectors: np.ndarray) -> None:
        """`vectors` is (pieces, width) int8, in 32nds. The first piece is "[UNK]"."""
        self.pieces, self.vectors = pieces, vectors
        self._splitter = WordPiece({p: i for i, p in enumerate(pieces)}, unk_token=pieces[0])

    def __call__(self, word: str) -> np.ndarray:
        """(width + 1,): the mean of the word's pieces, then whether it has several."""
        ids = [piece.id for piece in self._splitter.tokenize(word)]
        return np.append(self.vectors[ids].mean(0) / 32, len(ids) > 1).astype(np.float32)


class Tagger:
    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        try:
            with safe_open(path, "numpy") as file:
                about, names = file.metadata() or {}, file.keys()
                tensors = {name: file.get_tensor(name) for name in names}
        except (OSError, SafetensorError) as error:
            raise SesameError(f"cannot read the command tagger {path}: {error}") from error
        if (version := about.get("format_version")) != str(FORMAT_VERSION):
            raise SesameError(f"{path} has format version {version}, not {FORMAT_VERSION}")
        self._lexicon = Lexicon(json.loads(about["pieces"]), tensors.pop("vectors"))
        self._common = {word: i for i, word in enumerate(json.loads(about["common"]), 1)}
        self._weights = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}

    def __call__(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities of each Intent, (intents,), and of each word's Tag, (words, tags)."""
        learned = self._weights["common.weight"][[self._common.get(word, 0) for word in words]]
        states = np.hstack([np.stack([self._lexicon(word) for word in words]), learned])
        for layer in range(LAYERS):
            forward = self._lstm(states, f"l{layer}")
            states = np.hstack([forward, self._lstm(states[::-1], f"l{layer}_reverse")[::-1]])
        return self._softmax("intent", states.max(0)), self._softmax("tag", states)

    def _lstm(self, inputs: np.ndarray, name: str) -> np.ndarray:
        """One direction of torch.nn.LSTM: (words, in) to (words, hidden)."""
        w_in, w_back, b_in, b_back = (
            self._weights[f"lstm.{part}_{name}"]
            for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        state = cell = np.zeros(w_back.shape[1], np.float32)
        states = []
        for driven in inputs @ w_in.T + b_in + b_back:
            gates = (driven + w_back @ state).reshape(4, -1)
            admit, keep, _, show = (1 + np.tanh(gates / 2)) / 2
            cell = keep * cell + admit * np.tanh(gates[2])
            states.append(state := show * np.tanh(cell))
        return np.stack(states)

    def _softmax(self, head: str, states: np.ndarray) -> np.ndarray:
        logits = states @ self._weights[f"{head}.weight"].T + self._weights[f"{head}.bias"]
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return odds / odds.sum(-1, keepdims=True)


@cache
def shipped_tagger() -> Tagger:
    return Tagger(Path(__file__).parents[1] / "weights" / "commands")
