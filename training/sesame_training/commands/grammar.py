"""Random tagged sentences from a grammar file, whose first lines explain its notation."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sesame_ros.errors import DataError
from sesame_ros.language.tagger import Tag

Tagged = list[tuple[str, Tag | None]]  # None: the word's tag is not known
# A role's tag for its first word, and for the rest.
_ROLES = {
    "thing": (Tag.THING, Tag.MORE),
    "instead": (Tag.INSTEAD, Tag.MORE),
    "more": (Tag.MORE, Tag.MORE),
    "withdrawn": (Tag.WITHDRAWN, Tag.WITHDRAWN),
    "goal": (Tag.GOAL, Tag.GOAL),
}
_PIECE = re.compile(r"\d+\*|<\w+>|\{\w+|[^\W_]+|\S")


@dataclass
class _Choice:
    options: list[list[str | _Choice]]
    role: str = ""


def _parse(pieces: Iterator[str], role: str = "") -> _Choice:
    """Reads up to the bracket that closes this choice."""
    options: list[list[str | _Choice]] = [[]]
    for piece in pieces:
        if piece in ")]}":
            break
        if piece == "|":
            options.append([])
        elif piece.endswith("*"):
            options += [options[-1]] * (int(piece[:-1]) - 1)
        elif piece == "[":
            options[-1].append(_Choice([[], [_parse(pieces)]]))
        elif piece[0] in "({":
            options[-1].append(_parse(pieces, piece[1:]))
        else:
            options[-1].append(piece)
    return _Choice(options, role)


class Grammar:
    def __init__(
        self, path: Path, sources: Mapping[str, Callable[[], list[str]]], rng: random.Random
    ) -> None:
        """`sources` are rules that code expands, each to a list of words."""
        text = re.sub(r"(?m)^#.*", "", path.read_text(encoding="utf-8-sig"))
        rules = re.findall(r"(?m)^(\w+) *=(.*(?:\n[ \t].*)*)", text)
        self._rules = {name: _parse(iter(_PIECE.findall(body))) for name, body in rules}
        self._sources, self._rng = sources, rng
        if unknown := set(re.findall(r"<(\w+)>", text)) - {*self._rules, *sources}:
            raise DataError(f"{path} uses rules that it lacks: {', '.join(sorted(unknown))}")

    def sample(self, rule: str) -> Tagged:
        if rule in self._sources:
            return [(word, Tag.OTHER) for word in self._sources[rule]()]
        return self._expand(self._rules[rule])

    def _expand(self, choice: _Choice) -> Tagged:
        words: Tagged = []
        for part in self._rng.choice(choice.options):
            if isinstance(part, _Choice):
                words += self._expand(part)
            else:
                words += self.sample(part[1:-1]) if part[0] == "<" else [(part, Tag.OTHER)]
        if choice.role:
            return [(word, _ROLES[choice.role][i > 0]) for i, (word, _) in enumerate(words)]
        return words
