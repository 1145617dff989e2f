"""How a matcher reads an expression. Its word lists are stored with its weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

from sesame_ros.language.expression import Expression


@dataclass(frozen=True)
class WordLists:
    text: str  # in the format of words.txt

    def _words(self, name: str) -> list[str]:
        return dict(line.split(": ") for line in self.text.splitlines())[name].split()

    @cached_property
    def colour_of(self) -> dict[str, str]:
        return dict(pair.split("=") for pair in self._words("colours"))

    @cached_property
    def place_of(self) -> dict[str, str]:
        return dict(pair.split("=") for pair in self._words("places"))

    @cached_property
    def function_words(self) -> frozenset[str]:
        return frozenset(self._words("function_words"))

    @cached_property
    def not_verbs(self) -> frozenset[str]:
        return frozenset(self._words("not_verbs"))

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """The rows of a judge's word embedding."""
        places = sorted(set(self.place_of.values()))
        return ("", "<word>", "<colour>", *places, *sorted(self.function_words))

    def token(self, word: str) -> int:
        if word in self.place_of or word in self.function_words:
            return self.tokens.index(self.place_of.get(word, word))
        return self.tokens.index("<colour>" if word in self.colour_of else "<word>")


# What a new matcher is trained with.
WORD_LISTS = WordLists(Path(__file__).with_name("words.txt").read_text("utf-8"))


@dataclass(frozen=True)
class Reading(Expression):
    """An expression by a matcher's own grammar, which stays as it was when `Expression` learns."""

    lists: WordLists = WORD_LISTS

    def is_place(self, word: str) -> bool:
        return word in self.lists.place_of

    def is_content(self, word: str) -> bool:
        return not self.is_place(word) and word not in self.lists.function_words

    @cached_property
    def subject(self) -> range:
        words, count = self.words, len(self.words)
        start = next((i for i, word in enumerate(words) if self.is_content(word)), count)
        stop = min(start + 1, count)
        while stop < count:
            word, following = words[stop], words[stop + 1 : stop + 2]
            joins = word == "of" or (word == "and" and words[stop - 1] in self.lists.colour_of)
            is_verb = word.endswith("ing") and word not in self.lists.not_verbs
            if joins and following and self.is_content(following[0]):
                stop += 2
            elif self.is_content(word) and not is_verb:
                stop += 1
            else:
                break
        return range(start, stop)

    @cached_property
    def noun(self) -> str:
        words = [self.words[index] for index in self.subject]
        plain = [word for word in words[:-1] if word not in self.lists.colour_of and word != "and"]
        return " ".join(plain + words[-1:]) or "object"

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
