"""Random tagged sentences from a grammar file, whose first lines explain its notation."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sesame_ros.errors import DataError
from sesame_ros.language.tags import Role, Span


class Labelled(NamedTuple):
    """A word of a training sentence. None: that label is not known."""

    text: str
    span: Span | None = Span.OTHER
    role: Role | None = Role.PLAIN


Tagged = list[Labelled]
_PIECE = re.compile(r"\d+\*|<\w+>|\{\w+|[^\W_]+|\S")


@dataclass
class _Choice:
    options: list[list[str | _Choice]]
    label: str = ""


def _parse(pieces: Iterator[str], label: str = "") -> _Choice:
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
    return _Choice(options, label)


class Grammar:
    def __init__(
        self, path: Path, sources: Mapping[str, Callable[[], Tagged]], rng: random.Random
    ) -> None:
        """`sources` are rules that code expands."""
        text = re.sub(r"(?m)^#.*", "", path.read_text(encoding="utf-8-sig"))
        rules = re.findall(r"(?m)^(\w+) *=(.*(?:\n[ \t].*)*)", text)
        self._rules = {name: _parse(iter(_PIECE.findall(body))) for name, body in rules}
        self._sources, self._rng = sources, rng
        if unknown := set(re.findall(r"<(\w+)>", text)) - {*self._rules, *sources}:
            raise DataError(f"{path} uses rules that it lacks: {', '.join(sorted(unknown))}")
        labels = {label.upper() for label in re.findall(r"\{(\w+)", text)}
        if unknown := labels - {*Span.__members__, *Role.__members__}:
            raise DataError(f"{path} has labels that are no span or role: {sorted(unknown)}")

    def sample(self, rule: str) -> Tagged:
        if rule in self._sources:
            return self._sources[rule]()
        return self._expand(self._rules[rule])

    def _expand(self, choice: _Choice) -> Tagged:
        words: Tagged = []
        for part in self._rng.choice(choice.options):
            if isinstance(part, _Choice):
                words += self._expand(part)
            else:
                words += self.sample(part[1:-1]) if part[0] == "<" else [Labelled(part)]
        return _labelled(words, choice.label.upper()) if choice.label else words


def _labelled(words: Tagged, label: str) -> Tagged:
    if label in Role.__members__:
        role = Role[label]
        is_whole = role in (Role.UNSEEN, Role.NOUN, Role.LOOK)  # whatever its words are alone
        return [it._replace(role=role) if is_whole or it.role is Role.PLAIN else it for it in words]
    first = Span[label]
    if first not in (Span.THING, Span.INSTEAD, Span.MORE, Span.RESUME):
        return [word._replace(span=first) for word in words]
    rest = [it if it.span is Span.RESUME else it._replace(span=Span.MORE) for it in words[1:]]
    return [word._replace(span=first) for word in words[:1]] + rest
