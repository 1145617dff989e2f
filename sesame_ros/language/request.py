"""A request as one typed tree. The parser builds it, and the evaluator walks it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sesame_ros.language.expression import Expression
from sesame_ros.language.tags import Act, Role, Word
from sesame_ros.language.text import joined

_FOR_A_MASK = (
    r"\bsegment|\bmask (?:the|it|them)\b|\b(?:output|give|(?:answer|respond) with)\b.* mask"
)


@dataclass(frozen=True)
class Rank:
    """ "the second from the left" is Rank((LEFT,), 1)."""

    places: tuple[Role, ...] = ()  # none: in the order that they stand in
    index: int = 0  # -1 is the last
    words: str = ""


@dataclass(frozen=True)
class Relation:
    link: Role
    words: str  # of the link: "next to"
    anchors: tuple[Referent, ...]  # two for "between"

    @property
    def anchor(self) -> Referent:
        return self.anchors[0]

    @property
    def name(self) -> str:
        """ "on", "in", "near", "left", "front" and so on."""
        return self.link.name.lower().removeprefix("in_").removesuffix("_of")

    def __str__(self) -> str:
        return f"{self.words} {' and '.join(map(str, self.anchors))}".strip()


@dataclass(frozen=True)
class Referent:
    """A thing that the words speak of."""

    words: tuple[Word, ...]  # all that were said of it
    looks: Expression  # those that only a model can judge: "the red mug with a cow on it"
    is_plural: bool = False
    count: int | None = None  # how many are wanted; 1 for "any"
    rank: Rank | None = None
    relations: tuple[Relation, ...] = ()
    denied: tuple[tuple[Word, ...], ...] = ()  # each describes one that is not meant
    whole: Referent | None = None  # what it is a part of
    is_it: bool = False  # "it", "them": what was last spoken of
    is_other: bool = False  # not that
    is_spot: bool = False  # free room on its anchor

    @property
    def noun(self) -> str:
        """Empty for "the left one"."""
        return self.looks.named

    def __str__(self) -> str:
        return joined(word.text for word in self.words)


@dataclass(frozen=True)
class Request:
    act: Act
    text: str
    wanted: tuple[Referent, ...] = ()  # several for "the mug and the book"
    instead: Referent | None = None  # if the last of those is not there, or the condition fails
    condition: Referent | None = None  # "if there is a dog"
    is_unless: bool = False  # the condition is that it is not there
    destination: Relation | None = None
    grip: str = ""  # "handle", in "by the handle"
    claim: Referent | None = None  # "the door open", for "is the door open?"
    need: str = ""
    rejects: bool = False  # "no, ..."
    unchecked: tuple[str, ...] = ()  # phrases that no picture can show: "anna's"
    unparsed: str = ""  # words that were not understood; then nothing is looked for

    @property
    def expression(self) -> str:
        """The first thing to look for."""
        return str(self.wanted[0]) if self.wanted else ""

    @property
    def wants_mask(self) -> bool:
        """Whether it asks for a mask in so many words. "Is he wearing a mask?" does not."""
        return bool(re.search(_FOR_A_MASK, self.text.lower()))
