"""The little grammar that a referring expression needs: which words say where, and which what."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

COLOURS = tuple("black white gray red orange yellow green blue purple pink brown".split())
COLOUR_OF = {colour: colour for colour in COLOURS} | {
    "grey": "gray",
    "silver": "gray",
    "tan": "brown",
    "beige": "brown",
    "gold": "yellow",
    "navy": "blue",
    "violet": "purple",
    "maroon": "red",
}
_PLACE_SPELLINGS = {
    "left": "leftmost lefthand",
    "right": "rightmost righthand",
    "top": "topmost upper uppermost highest higher",
    "bottom": "bottommost lower lowest",
    "middle": "center centre central mid centered",
    "front": "foreground closest nearest closer nearer close frontmost forefront",
    "back": "background farthest furthest farther further rear backmost",
    "far": "most very extreme",
    "first": "1st",
    "second": "2nd",
    "third": "3rd",
    "last": "",
    "corner": "edge",
    "side": "",
    "big": "bigger biggest large larger largest taller tallest",
    "small": "smaller smallest tiny shorter shortest",
    "partial": "half cut cutoff partially partly barely",
}
PLACE_OF = {
    spelling: place
    for place, spellings in _PLACE_SPELLINGS.items()
    for spelling in [place, *spellings.split()]
}
DETERMINERS = frozenset("a an the this that these those my your our his her their its some".split())
LINKS = frozenset(
    "of in on at to from with w without by near next beside behind under below above over "
    "between beneath underneath inside against for and or but is are was has have who which "
    "whose not no wearing holding off up down out".split()
)
_FILLER = frozenset("s us me you we it one picture pic photo image frame there".split())
FUNCTION_WORDS = DETERMINERS | LINKS | _FILLER
_NOT_VERBS = frozenset(
    "thing ring string spring building ceiling painting drawing earring railing dining wing "
    "swing awning frosting icing clothing packaging stocking bearing duckling dumpling".split()
)
_MIRRORED = {"left": "right", "right": "left"}


def is_content(word: str) -> bool:
    return word not in PLACE_OF and word not in FUNCTION_WORDS


def mirror_word(word: str) -> str:
    place = PLACE_OF.get(word, "")
    return word.replace(place, _MIRRORED[place]) if place in _MIRRORED else word


@dataclass(frozen=True)
class Expression:
    words: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Expression:
        return cls(tuple(re.findall(r"[^\W_]+", text.lower())))

    def __str__(self) -> str:
        return " ".join(self.words)

    @cached_property
    def appearance(self) -> str:
        """What a crop can show: "the man in red on the left" -> "man in red"."""
        kept: list[str] = []
        pending: list[str] = []
        for word in self.words:
            if is_content(word):
                kept += [*pending, word] if kept else [word]
                pending = []
            elif word in PLACE_OF:
                pending = []
            else:
                pending.append(word)
        return " ".join(kept) or "object"

    @cached_property
    def subject(self) -> range:
        """Where the first noun phrase stands: "red mug" in "the left red mug by the sink"."""
        start = next((i for i, word in enumerate(self.words) if is_content(word)), len(self.words))
        stop = min(start + 1, len(self.words))
        while stop < len(self.words):
            word, following = self.words[stop], self.words[stop + 1 : stop + 2]
            joins = word == "of" or (word == "and" and self.words[stop - 1] in COLOUR_OF)
            if joins and following and is_content(following[0]):
                stop += 2
            elif is_content(word) and (not word.endswith("ing") or word in _NOT_VERBS):
                stop += 1
            else:
                break
        return range(start, stop)

    @cached_property
    def noun(self) -> str:
        """The subject without its colours; a lone "orange" is the fruit."""
        words = [self.words[index] for index in self.subject]
        plain = [word for word in words[:-1] if word not in COLOUR_OF and word != "and"]
        return " ".join(plain + words[-1:]) or "object"

    @cached_property
    def chunks(self) -> list[str]:
        """For each word, the run of content words that it stands in; empty for other words."""
        chunks: list[str] = []
        for content, group in groupby(self.words, is_content):
            run = list(group)
            chunks += [" ".join(run) if content else ""] * len(run)
        return chunks

    @property
    def phrases(self) -> list[str]:
        """Every part that is looked for in the frame."""
        parts = [self.noun, self.appearance, *filter(is_content, self.words), *self.chunks]
        return [part for part in dict.fromkeys(parts) if part]

    @property
    def places(self) -> list[str]:
        return [PLACE_OF[word] for word in self.words if word in PLACE_OF]

    @property
    def head(self) -> str:
        """The one word that says what it is: "roll" in "big roll of tape"."""
        return self.noun.split(" of ")[0].split()[-1]

    @property
    def is_plural(self) -> bool:
        head = self.head
        one_thing = ("ss", "us", "is", "lens", "scissors", "glasses", "pliers", "headphones")
        return head in ("people", "men", "women", "children") or (
            head.endswith("s") and not head.endswith(one_thing)
        )

    def replace(self, span: range, text: str) -> Expression:
        return Expression((*self.words[: span.start], *text.split(), *self.words[span.stop :]))
