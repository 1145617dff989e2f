"""Names of things, and which of them a noun phrase agrees or competes with."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SHIPPED = Path(__file__).with_name("things.txt")
_IRREGULAR = {
    "people": "person", "men": "man", "women": "woman", "children": "child", "feet": "foot",
    "mice": "mouse", "knives": "knife", "shelves": "shelf", "loaves": "loaf", "leaves": "leaf",
    "scarves": "scarf", "geese": "goose", "teeth": "tooth", "glasses": "glasses", "tin": "can",
    "tins": "can", "packet": "pack", "packets": "pack",
}  # fmt: skip
_AMOUNTS = frozenset("pair piece slice bunch stack pile set couple".split())
Key = tuple[str, ...]


def stem(word: str) -> str:
    """The same for a word's singular and plural. Not always a word: "cooky"."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    word = re.sub(r"(?<=ss|ch|sh|to|go)es$|(?<=x)es$|(?<=bus)es$|(?<![siu])s$", "", word)
    return re.sub(r"(?<=..)ie$", "y", word)


def key_of(noun: str) -> Key:
    """Stems with the head last, so that "tins of soup" and "soup can" are one."""
    container, _, contents = noun.lower().partition(" of ")
    if contents and stem(container) in _AMOUNTS:
        container = ""
    words = re.sub(r"\b(wine|drinking|shot) glasses", r"\1 glass", f"{contents} {container}")
    return tuple(map(stem, re.findall(r"[^\W_]+", words)))


@dataclass(frozen=True)
class Kin:
    """How a noun stands to the vocabulary, as indices into its `names`."""

    same: list[int]
    narrower: list[int]  # kinds of it: "mug" for "cup"
    broader: list[int]  # what it is a kind of
    head: str  # the plainer noun that its first words narrow: "can" for "soup can"; or empty


class Vocabulary:
    """Read from the format of things.txt. A thing is known by the index of its first name."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        self.thing_of: list[int] = []
        self.groups: dict[str, set[int]] = defaultdict(set)
        self.contents: dict[Key, set[int]] = defaultdict(set)  # "soup": its cans and cartons
        self._index: dict[Key, int] = {}
        self._kinds: dict[int, set[int]] = defaultdict(set)
        self._idioms: set[int] = set()
        for line in text.splitlines():
            if line.strip() and not line.startswith("#"):
                self._read(*map(str.strip, line.split(":", 1)))
        for key, index in self._index.items():
            if (head := self._head(key)) is not None:
                self._kinds[self.thing_of[head]].add(self.thing_of[index])
        self.stems = frozenset(word for key in self._index for word in key)

    def _read(self, title: str, members: str) -> None:
        for member in map(str.strip, members.split(",")):
            is_package = title.endswith(" of")
            thing = self._add(f"{title} {member}" if is_package else member)
            self.groups[title.strip("()").split("/")[0]].add(thing)
            if is_package:
                self.contents[key_of(member)].add(thing)
            elif not title.startswith("("):
                self._kinds[self._add(title)].add(thing)

    def _add(self, spellings: str) -> int:
        names = spellings.lstrip("!").split("/")
        known = [self._index[key] for key in map(key_of, names) if key in self._index]
        thing = self.thing_of[known[0]] if known else len(self.names)
        for name in names:
            if self._index.setdefault(key_of(name), len(self.names)) == len(self.names):
                self.names.append(name)
                self.thing_of.append(thing)
        if spellings.startswith("!"):
            self._idioms.add(thing)
        return thing

    def _head(self, key: Key) -> int | None:
        """The longest name that ends `key`, unless the whole is an idiom or that very thing."""
        own = self.thing_of[self._index[key]] if key in self._index else None
        tails = (self._index.get(key[start:]) for start in range(1, len(key)))
        head = next((index for index in tails if index is not None), None)
        return None if head is None or own in self._idioms or self.thing_of[head] == own else head

    def _ending_in(self, key: Key) -> set[int]:
        """What a word that is no name may be short for: "island", for "kitchen island"."""
        longer = (index for name, index in self._index.items() if key and name[-len(key) :] == key)
        return {self.thing_of[index] for index in longer} - self._idioms

    def index(self, noun: str) -> int | None:
        return self._index.get(key_of(noun))

    def shortest(self, noun: str) -> str:
        """Its last word, if that names the very same thing: "mug" for "coffee mug"."""
        own, last = (self.index(each) for each in (noun, noun.rpartition(" ")[2]))
        if own is None or last is None or self.thing_of[own] != self.thing_of[last]:
            return noun
        return noun.rpartition(" ")[2]

    def kinds_of(self, things: Iterable[int]) -> set[int]:
        """Those things, their kinds, and so on down."""
        found, due = set(), list(things)
        while due:
            if (thing := due.pop()) not in found:
                found.add(thing)
                due += self._kinds.get(thing, ())
        return found

    def kin(self, noun: str) -> Kin:
        key = key_of(noun)
        own = {self.thing_of[self._index[key]]} if key in self._index else set()
        head = self._head(key)
        kinds = own | self.contents.get(key, set())
        narrower = self.kinds_of(kinds or self._ending_in(key)) - own
        broader = own | (set() if head is None else {self.thing_of[head]})
        while wider := {kind for kind, of in self._kinds.items() if of & broader} - broader:
            broader |= wider
        spelled = (
            [index for index, thing in enumerate(self.thing_of) if thing in things]
            for things in (own, narrower, broader - own - narrower)
        )
        return Kin(
            next(spelled), next(spelled), next(spelled), "" if head is None else self.names[head]
        )

    def is_class(self, noun: str) -> bool:
        """Whether its kinds go by names of their own, as fruit's do and a bottle's do not."""
        kinds = [self.names[index] for index in self.kin(noun).narrower]
        alike = sum(stem(noun) in name for name in kinds)
        return len(kinds) > max(5 * alike, 5) and not self.is_a(noun, "person")

    def is_a(self, noun: str, group: str) -> bool:
        """Whether `noun`, or its head, is in that line of the file or a kind of something there."""
        key = key_of(noun)
        index = self._index.get(key, self._head(key))
        own = self._index.get(key_of(group))
        members = self.groups.get(group, set()) | (set() if own is None else {self.thing_of[own]})
        return index is not None and self.thing_of[index] in self.kinds_of(members)

    def with_names(self, names: Iterable[str]) -> Vocabulary:
        plain = (" ".join(re.findall(r"[^\W_]+", name.lower())) for name in names)
        new = sorted({name for name in plain if name and self.index(name) is None})
        return Vocabulary(f"{self.text}\n(own): {', '.join(new)}\n") if new else self


@cache
def shipped() -> Vocabulary:
    return Vocabulary(SHIPPED.read_text("utf-8"))
