"""The little grammar that a referring expression needs: which words say where, and which what."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from sesame_ros.language.vocabulary import key_of, shipped, stem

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
    "whose not no neither nor wearing holding off up down out".split()
)
_FILLER = frozenset("s us me you we it one picture pic photo image frame there".split())
FUNCTION_WORDS = DETERMINERS | LINKS | _FILLER
_NOT_VERBS = frozenset(
    "thing ring string spring building ceiling painting drawing earring railing dining wing "
    "swing awning frosting icing clothing packaging stocking bearing duckling dumpling".split()
)
_PICTURES = frozenset("picture photo frame".split())  # things, unless they mean the camera's view
_VERBS = frozenset("sits stands lies lays holds looks wears rests hangs has".split())
_ADJECTIVES = frozenset(
    "light dark bright pale clear shiny dull wooden wood metal metallic steel plastic glass "
    "ceramic leather rubber woolen cotton plaid open empty full clean dirty wet dry old new young "
    "little huge long short tall thin thick fat wide narrow round square flat whole broken ripe "
    "fresh soft fluffy furry blurry bald blond blonde other same only entire main plain".split()
)
_ONE_THING = frozenset(
    "lens scissors glasses eyeglasses sunglasses goggles spectacles binoculars pliers tongs "
    "tweezers shears clippers headphones earphones earbuds jeans pants trousers shorts leggings "
    "pajamas stairs blinds fries chips noodles cards canvas thermos series".split()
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

    def is_content(self, word: str) -> bool:
        return is_content(word)

    def is_place(self, word: str) -> bool:
        return word in PLACE_OF

    @cached_property
    def appearance(self) -> str:
        """What a crop can show: "the man in red on the left" -> "man in red"."""
        kept: list[str] = []
        pending: list[str] = []
        for word in self.words:
            if self.is_content(word):
                kept += [*pending, word] if kept else [word]
                pending = []
            elif self.is_place(word):
                pending = []
            else:
                pending.append(word)
        return " ".join(kept) or "object"

    @cached_property
    def in_names(self) -> frozenset[int]:
        """Positions within a known name of several words, where "orange" or "side" is no clue."""
        vocabulary, inside = shipped(), set()
        for start in range(len(self.words) - 1):
            for stop in range(start + 2, min(start + 4, len(self.words)) + 1):
                name = " ".join(self.words[start:stop])
                if self.words[start] != "of" != self.words[stop - 1] and (
                    vocabulary.index(name) is not None or key_of(name) in vocabulary.contents
                ):
                    inside |= set(range(start, stop))
        return frozenset(inside)

    def _names_something(self, index: int) -> bool:
        word, before = self.words[index], set(self.words[max(index - 2, 0) : index])
        is_picture = word in _PICTURES and not before & {"in", "of"}
        return is_content(word) or is_picture or index in self.in_names

    def _is_adjective(self, index: int) -> bool:
        word = self.words[index]
        inflected = len(word) > 5 and word.endswith(("ed", "ing")) and word not in _NOT_VERBS
        return index not in self.in_names and (
            word in COLOUR_OF or word in _ADJECTIVES or word == "and" or inflected
        )

    def _goes_on(self, start: int, index: int) -> bool:
        """Whether the noun phrase that opens at `start` takes in the word at `index`."""
        word, last, ahead = self.words[index], self.words[index - 1], self.words[index + 1 :]
        more = bool(ahead) and is_content(ahead[0])
        if word in ("of", "and"):
            return more and not (word == "and" and shipped().is_a(last, "person"))
        if {index - 1, index} <= self.in_names or last in ("of", "and"):
            return True
        if not self._names_something(index) or word in _VERBS or ahead[:2] == ("o", "clock"):
            return False
        if all(map(self._is_adjective, range(start, index))):
            return more or not word.endswith("ing") or word in _NOT_VERBS
        if last != "baby" and shipped().is_a(last, "person"):  # "woman yellow jacket"
            return shipped().is_a(word, "person")
        if word.endswith("ing") and word not in _NOT_VERBS:
            return False
        # "car parked" and "cup white" have ended, but "hard red candy" has not.
        return not self._is_adjective(index) or more or word in ("glass", "light", "orange")

    @cached_property
    def subject(self) -> range:
        """Where the first noun phrase stands: "red mug" in "the left red mug by the sink"."""
        count = len(self.words)
        start = next(filter(self._names_something, range(count)), count)
        stop = min(start + 1, count)
        while stop < count and self._goes_on(start, stop):
            stop += 1
        return range(start, stop)

    @cached_property
    def colours(self) -> list[int]:
        """Positions of the subject's colours. A lone "orange" is the fruit."""
        return [i for i in self.subject if self.words[i] in COLOUR_OF and i not in self.naming]

    @cached_property
    def noun(self) -> str:
        """The subject without its colours; a lone "orange" is the fruit."""
        plain = [
            self.words[index]
            for index in self.subject
            if index in self.in_names
            or index == self.subject.stop - 1
            or not (self.words[index] in COLOUR_OF or self.words[index] == "and")
        ]
        return " ".join(plain) or "object"

    @cached_property
    def naming(self) -> range:
        """The part of the subject that says what kind of thing it is: "soup can", less "old red".

        Empty if it names none, as in "the red one".
        """
        start, stop = self.subject.start, self.subject.stop
        if start == stop:
            return self.subject
        while start < stop - 1 and self._is_adjective(start):
            start += 1
        last = self.words[stop - 1]
        if "of" not in self.words[start:stop] and shipped().is_a(last, "person"):
            return range(stop - 1, stop)  # "blue shirt guy" is no kind of guy
        is_vague = last in ("thing", "object", "item", "stuff") or (
            self._is_adjective(stop - 1) and shipped().index(last) is None
        )
        if start == stop - 1 and (is_vague or self.words[stop : stop + 1] == ("one",)):
            return range(stop, stop)
        return range(start, stop)

    @property
    def thing(self) -> str:
        """The words of `naming`."""
        return " ".join(self.words[index] for index in self.naming)

    @cached_property
    def chunks(self) -> list[str]:
        """For each word, the run of content words that it stands in; empty for other words."""
        chunks: list[str] = []
        for content, group in groupby(self.words, self.is_content):
            run = list(group)
            chunks += [" ".join(run) if content else ""] * len(run)
        return chunks

    @property
    def phrases(self) -> list[str]:
        """Every part that is looked for in the frame."""
        parts = [self.noun, self.appearance, *filter(self.is_content, self.words), *self.chunks]
        return [part for part in dict.fromkeys(parts) if part]

    @property
    def places(self) -> list[str]:
        words = (word for index, word in enumerate(self.words) if index not in self.in_names)
        return [PLACE_OF[word] for word in words if word in PLACE_OF]

    @property
    def head(self) -> str:
        """The one word that says what it is: "roll" in "big roll of tape"."""
        return self.noun.split(" of ")[0].split()[-1]

    @property
    def is_plural(self) -> bool:
        head = self.head
        if head == "glasses":
            return key_of(self.noun)[-1] == "glass"
        return head in ("people", "men", "women", "children", "feet", "mice") or (
            head.endswith("s") and not head.endswith(("ss", "us", "is")) and head not in _ONE_THING
        )

    @property
    def key(self) -> tuple[str, ...]:
        """The same for "my pill box" and "the Pill Boxes"."""
        return tuple(stem(word) for word in self.words if word not in DETERMINERS)

    def replace(self, span: range, text: str) -> Expression:
        return Expression((*self.words[: span.start], *text.split(), *self.words[span.stop :]))
