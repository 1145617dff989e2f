"""The tagger's training sentences: generated ones and HuRIC's, as a recogniser might hear them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sesame_ros.language.expression import DETERMINERS, LINKS
from sesame_ros.language.tagger import Intent, Tag, split_words
from sesame_training.commands.grammar import Grammar, Tagged

_SHARES = {
    Intent.FIND: 62,
    Intent.BARE: 20,
    Intent.QUESTION: 7,
    Intent.REFUSAL: 4,
    Intent.CONDITIONAL: 3,
    Intent.NOTHING: 3,
    Intent.OPEN_CONDITIONAL: 1,
}
_HURIC_SHARE = 0.03
_HANDLED = ("Bringing", "Taking", "Placing", "Giving", "Releasing", "Locating", "Manipulation")
_THING_ROLES = ("Theme", "Sought_entity", "Entity")
_HESITATIONS = ("uh", "um", "er", "erm", "uhm", "hmm", "ah")
_SYLLABLES = [c + v for c in "bcdfghjklmnprstvwz" for v in ("a", "e", "i", "o", "u", "ar", "ex")]


def from_huric(row: dict[str, Any]) -> Tagged | None:
    """Tags for a command that handles a thing, if HuRIC's roles say which.

    Its roles cut "the cup | on the table" where we do not, so words after the thing's first noun
    phrase are left untagged.
    """
    words = row["text"].split()
    for role in row["roles"]:
        span = [i for i in role["tokens"] if i < len(words) and words[i] != "for"]
        named = span and words[span[0]] not in ("it", "them", "one", "both", "all")
        if role["frame"] in _HANDLED and role["role"] in _THING_ROLES and named:
            break
    else:
        return None
    if row["head"] not in [words[i] for i in span] or "'s" in words[span[0] : span[-1]]:
        return None
    stop = next((i for i in span[1:] if words[i] in LINKS | DETERMINERS), span[-1] + 1)
    tags: list[Tag | None] = [Tag.OTHER] * span[0]
    tags += [Tag.THING, *[Tag.MORE] * (stop - span[0] - 1), *[None] * (len(words) - stop)]
    return [(part, tag) for w, tag in zip(words, tags, strict=True) for part in split_words(w)]


def as_heard(sentence: Tagged, rng: random.Random) -> Tagged:
    """With a speech recogniser's habits: no punctuation, hesitations, repeats, lost words."""
    if rng.random() < 0.5:
        sentence = [each for each in sentence if each[0] not in ",.?"]
    if rng.random() < 0.15:
        sentence = _without_apostrophes(sentence)
    if rng.random() < 0.06:
        sentence = _without_articles(sentence)
    while sentence and rng.random() < 0.15:
        at = rng.randrange(len(sentence))
        extra = [rng.choice(_HESITATIONS)]
        if rng.random() < 0.45:
            extra = [word for word, _ in sentence[at : at + rng.choice((1, 1, 2))]]
        sentence = [*sentence[:at], *((word, Tag.OTHER) for word in extra), *sentence[at:]]
    while sentence and sentence[-1][0] in ",.?":
        sentence = sentence[:-1]
    return sentence


def _without_apostrophes(sentence: Tagged) -> Tagged:
    joined: Tagged = []
    for index, (word, tag) in enumerate(sentence):
        if index > 1 and sentence[index - 1][0] == "'" and joined:
            joined[-1] = (joined[-1][0] + word, joined[-1][1])
        elif word != "'":
            joined.append((word, tag))
    return joined


def _without_articles(sentence: Tagged) -> Tagged:
    kept: Tagged = []
    opening = None
    for word, tag in sentence:
        if word not in ("the", "a"):
            kept.append((word, opening or tag))
            opening = None
        elif tag in (Tag.THING, Tag.INSTEAD):
            opening = tag
    return kept


def sentences(
    grammar_file: Path, expressions: list[str], huric: list[dict[str, Any]], seed: int
) -> Iterator[tuple[Tagged, Intent]]:
    """Without end."""
    rng = random.Random(seed)
    sources = {
        "expression": lambda: split_words(rng.choice(expressions)),
        "nonsense": lambda: ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3)))],
    }
    grammar = Grammar(grammar_file, sources, rng)
    spoken = [tagged for row in huric if (tagged := from_huric(row))]
    while True:
        [intent] = rng.choices(list(_SHARES), list(_SHARES.values()))
        if spoken and rng.random() < _HURIC_SHARE:
            intent, sentence = Intent.FIND, rng.choice(spoken)
        else:
            sentence = grammar.sample(intent.name)
        if intent is Intent.BARE:
            sentence = [(w, Tag.MORE if i else Tag.THING) for i, (w, _) in enumerate(sentence)]
        heard = as_heard(sentence, rng)
        if intent is Intent.BARE and any(tag is Tag.OTHER for _, tag in heard):
            intent = Intent.FIND  # there is something to strip after all
        if heard:
            yield heard, intent
