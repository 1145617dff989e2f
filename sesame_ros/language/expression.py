"""A phrase as a model is given it: its words, and what each says."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from sesame_ros.language.tags import Role, Word
from sesame_ros.language.text import DETERMINERS, is_plural
from sesame_ros.language.vocabulary import shipped, stem

COLOURS = tuple("black white gray red orange yellow green blue purple pink brown".split())
COLOUR_OF = {colour: colour for colour in COLOURS} | {
    "grey": "gray", "silver": "gray", "tan": "brown", "beige": "brown", "gold": "yellow",
    "navy": "blue", "violet": "purple", "maroon": "red",
}  # fmt: skip
VAGUE = frozenset("thing things object objects item items stuff something anything".split())
Kind = TypeVar("Kind", bound="Expression")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Expression:
    words: tuple[str, ...]  # in lower case, with no punctuation
    known_roles: tuple[Role, ...] | None = field(default=None, compare=False)

    @classmethod
    def parse(cls: type[Kind], text: str) -> Kind:
        return cls(tuple(_WORD.findall(text.lower())))

    @classmethod
    def of(cls, words: Iterable[Word]) -> Expression:
        kept = [word for word in words if _WORD.match(word.text)]
        return cls(tuple(word.text for word in kept), tuple(word.role for word in kept))

    def __str__(self) -> str:
        return " ".join(self.words)

    @cached_property
    def roles(self) -> tuple[Role, ...]:
        if self.known_roles is not None:
            return self.known_roles
        from sesame_ros.language.tagger import tag_phrase  # torch, which `words` alone spares

        return tuple(word.role for word in tag_phrase(self.words))

    def _run(self, start: int, *roles: Role) -> range:
        return range(start, start + len([*takewhile(roles.__contains__, self.roles[start:])]))

    def _text(self, span: Iterable[int]) -> str:
        return " ".join(self.words[index] for index in span)

    @cached_property
    def _head(self) -> range:
        """The first noun, unless a link comes before it, as in "the one with the lid"."""
        ends = (i for i, role in enumerate(self.roles) if role is Role.NOUN or role.is_link)
        return self._run(next(ends, len(self.words)), Role.NOUN)

    @cached_property
    def naming(self) -> range:
        """The words that say what kind of thing it is. None in "the red one" or "the red thing"."""
        start, stop = self._head.start, self._head.stop
        if start == stop or self.named in VAGUE:
            return range(stop, stop)
        is_person = "of" not in self.named.split() and shipped().is_a(
            self.words[stop - 1], "person"
        )
        return range(stop - 1 if is_person else start, stop)  # "blue shirt guy" is no kind of guy

    @property
    def named(self) -> str:
        """Its noun, however vague."""
        return self._text(self._head)

    @property
    def thing(self) -> str:
        """The words of `naming`."""
        return self._text(self.naming)

    @cached_property
    def subject(self) -> range:
        """The noun with the adjectives before it."""
        looks = (i for i in range(self._head.start) if self.roles[i] is Role.LOOK)
        return range(next(looks, self._head.start), self._head.stop)

    @cached_property
    def colours(self) -> list[int]:
        """Positions of the subject's colours. A lone "orange" is the fruit."""
        return [i for i in self.subject if self.words[i] in COLOUR_OF and i not in self._head]

    @cached_property
    def noun(self) -> str:
        return self.named or "object"

    @property
    def head(self) -> str:
        """The one word that says what it is: "roll" in "big roll of tape"."""
        return self.noun.split(" of ")[0].split()[-1]

    @property
    def is_plural(self) -> bool:
        return is_plural(self.noun)

    @property
    def says_only_the_noun(self) -> bool:
        return all(role is Role.PLAIN or i in self.naming for i, role in enumerate(self.roles))

    @cached_property
    def appearance(self) -> str:
        """What a crop can show."""
        shown = (
            i for i, role in enumerate(self.roles) if role in (Role.LOOK, Role.NOUN, Role.WITH)
        )
        return self._text(shown) or "object"

    def is_content(self, word: str) -> bool:
        return self.roles[self.words.index(word)] in (Role.LOOK, Role.NOUN)

    @cached_property
    def borne(self) -> Expression | None:
        """What it bears, wears or holds: "green cap" in "the bottle with a green cap"."""
        if Role.WITH not in self.roles:
            return None
        start = self._run(self.roles.index(Role.WITH), Role.WITH, Role.PLAIN).stop
        stop = self._run(self._run(start, Role.LOOK).stop, Role.NOUN).stop
        return Expression(self.words[start:stop], self.roles[start:stop]) if stop > start else None

    @property
    def key(self) -> tuple[str, ...]:
        """The same for "my pill box" and "the Pill Boxes"."""
        return tuple(stem(word) for word in self.words if word not in DETERMINERS)

    def replace(self, span: range, text: str, role: Role = Role.NOUN) -> Expression:
        new, roles = text.split(), self.roles
        return Expression(
            (*self.words[: span.start], *new, *self.words[span.stop :]),
            (*roles[: span.start], *[role] * len(new), *roles[span.stop :]),
        )
