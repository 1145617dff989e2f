"""The tagger's training sentences: generated ones and HuRIC's, as a recogniser might hear them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sesame_ros.language.tagger import MAX_WORDS
from sesame_ros.language.tags import Act, Role, Span
from sesame_ros.language.text import plural_of, split_words
from sesame_ros.language.vocabulary import shipped
from sesame_training.commands.grammar import Grammar, Labelled, Tagged

_SHARES = dict.fromkeys(Act, 1.5) | {
    Act.FIND: 76,
    Act.NEED: 4,
    Act.WHETHER: 2.5,
    Act.REFUSAL: 2.5,
    Act.NO: 2,
    Act.NOTHING: 2.5,
    Act.WHY: 0.6,
    Act.ANY: 0.6,
}
_HURIC_SHARE = 0.03
_HANDLED = ("Bringing", "Taking", "Placing", "Giving", "Releasing", "Locating", "Manipulation")
_THING_ROLES = ("Theme", "Sought_entity", "Entity")
_HESITATIONS = ("uh", "um", "er", "erm", "uhm", "hmm", "ah")
_SOUNDS = "clears throat", "laughs", "coughs", "upbeat music", "door closes", "sighs", "inaudible"
_SYLLABLES = [c + v for c in "bcdfghjklmnprstvwz" for v in ("a", "e", "i", "o", "u", "ar", "ex")]


def from_huric(row: dict[str, Any]) -> Tagged | None:
    """Tags for a command that handles a thing, if HuRIC's roles say which.

    Its roles cut "the cup | on the table" where we do not, so words after the head noun are left
    untagged.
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
    head = next(i for i in span if words[i] == row["head"])
    labels: list[tuple[Span | None, Role | None]] = [(Span.OTHER, None)] * span[0]
    labels += [(Span.MORE if i > span[0] else Span.THING, None) for i in range(span[0], head + 1)]
    labels[-1] = labels[-1][0], Role.NOUN
    labels += [(None, None)] * (len(words) - len(labels))
    pairs = zip(words, labels, strict=True)
    return [Labelled(part, *label) for word, label in pairs for part in split_words(word)]


def as_heard(sentence: Tagged, rng: random.Random) -> Tagged:
    """With a recogniser's habits: no punctuation, hesitations, restarts, lost and wrong words."""
    if rng.random() < 0.5:
        sentence = [word for word in sentence if word.text not in ",.?"]
    if rng.random() < 0.15:
        sentence = _without_apostrophes(sentence)
    if rng.random() < 0.06:
        sentence = _without_articles(sentence)
    sentence = [_misspelled(word, rng) if rng.random() < 0.012 else word for word in sentence]
    while sentence and rng.random() < 0.16:
        at = rng.randrange(len(sentence))
        [extra] = rng.choices(
            [
                [rng.choice(_HESITATIONS)],
                [",", rng.choice((*_HESITATIONS, "like")), ","],
                [word.text for word in sentence[at : at + rng.choice((1, 1, 2, 3))]],
                ["(", *rng.choice(_SOUNDS).split(), ")"],
                [rng.choice(",.")],  # a pause
            ],
            [8, 3, 6, 1.5, 3],
        )
        sentence = [*sentence[:at], *(Labelled(word, role=None) for word in extra), *sentence[at:]]
    while sentence and sentence[-1].text in ",.?":
        sentence = sentence[:-1]
    return sentence


def _misspelled(word: Labelled, rng: random.Random) -> Labelled:
    if len(word.text) < 5:
        return word
    at = rng.randrange(1, len(word.text))
    return word._replace(
        role=word.role or None, text=word.text[:at] + rng.choice(("", "e")) + word.text[at + 1 :]
    )


def _without_apostrophes(sentence: Tagged) -> Tagged:
    joined: Tagged = []
    for index, word in enumerate(sentence):
        if index > 1 and sentence[index - 1].text == "'" and joined:
            joined[-1] = joined[-1]._replace(text=joined[-1].text + word.text)
        elif word.text != "'":
            joined.append(word)
    return joined


def _without_articles(sentence: Tagged) -> Tagged:
    kept: Tagged = []
    opening = None
    for word in sentence:
        if word.text not in ("the", "a"):
            kept.append(word._replace(span=opening or word.span))
            opening = None
        elif word.span in (Span.THING, Span.INSTEAD):
            opening = word.span
    return kept


def sentences(
    grammar_file: Path, expressions: list[str], huric: list[dict[str, Any]], seed: int
) -> Iterator[tuple[Tagged, Act]]:
    """Without end."""
    rng, names = random.Random(seed), shipped().names

    def words(text: str, role: Role | None = Role.PLAIN) -> Tagged:
        return [Labelled(word, role=role) for word in split_words(text)]

    sources = {
        "expression": lambda: words(rng.choice(expressions), None),
        "listed": lambda: words(rng.choice(names)),
        "listed_plural": lambda: words(plural_of(rng.choice(names))),
        "nonsense": lambda: words("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3)))),
    }
    grammar = Grammar(grammar_file, sources, rng)
    spoken = [tagged for row in huric if (tagged := from_huric(row))]
    while True:
        [act] = rng.choices(list(_SHARES), list(_SHARES.values()))
        if spoken and rng.random() < _HURIC_SHARE:
            act, sentence = Act.FIND, rng.choice(spoken)
        else:
            sentence = grammar.sample(act.name)
        if 0 < len(heard := as_heard(sentence, rng)) <= MAX_WORDS // 2:
            yield heard, act
