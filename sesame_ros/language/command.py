"""Commands as people give them: "go to the kitchen and get me the red mug" -> "the red mug"."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sesame_ros.answer import Query
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.expression import COLOUR_OF, DETERMINERS, LINKS, Expression
from sesame_ros.language.tagger import WORD, Intent, Tag, Tagger, shipped_tagger

MAX_THINGS = 6
_EMPTY_WORDS = DETERMINERS | LINKS | {"it", "them", "one", "me", "us", "you", "there", "s"}
# Stumbles that can be nothing else are removed before tagging. The tagger judges the rest.
_STUMBLE = re.compile(r"(?<![\w'-])(?:u+h+m*|u+m+|e+rm+|hm+|(the|a|my|to|me|you)(?=,? \1\b)),? ")
_HESITATION = re.compile(r"u+h+m*|u+m+|e+r+m*|hm+|a+h|eh")
_DANGLING = re.compile(r"(?: (?:in|of|and|or|the|a))+$")
# With no article after it, as in "find red box", the tagger may take the verb for part of a name.
_ONLY_A_VERB = re.compile(
    r"^(?:(?:find|fetch|bring|locate|segment(?! of))(?: me| us)?|(?:get|give|show) (?:me|us)) "
)
# Cutting up an expression that was whole costs more than leaving a stray word on one.
_BARE_ENOUGH = 0.25


class Kind(Enum):
    FIND = auto()
    QUESTION = auto()  # to be answered by a language model, whole
    CONDITIONAL = auto()
    REFUSAL = auto()  # "don't bring me the cup"
    NOTHING = auto()  # "thanks", "yes", "turn left"


_KINDS = {
    Intent.QUESTION: Kind.QUESTION,
    Intent.OPEN_CONDITIONAL: Kind.CONDITIONAL,
    Intent.REFUSAL: Kind.REFUSAL,
    Intent.NOTHING: Kind.NOTHING,
}


@dataclass(frozen=True)
class Command:
    kind: Kind
    text: str
    expression: str = ""
    fallback: str = ""  # what will do if the first is not there
    others: tuple[str, ...] = ()  # what is wanted as well: "the mug and [the book]"
    destination: str = ""  # where the thing is to go; it is not looked for

    @property
    def wants_mask(self) -> bool:
        """Whether it asks for a mask in so many words. "Is he wearing a mask?" does not."""
        asking = (
            r"\bsegment|\bmask (?:the|it|them)\b|\b(?:output|give|(?:answer|respond) with)\b.* mask"
        )
        pattern = asking if self.kind is Kind.QUESTION else r"\bsegment|\bmask\b"
        return bool(re.search(pattern, self.text.lower()))


def understand(query: Query, tagger: Tagger | None = None) -> Command:
    """What the query asks for. Raises BAD_QUERY for a request that names nothing."""
    if query.bare:
        text = _tidy(query.text)
        return Command(Kind.FIND, text, text.lower())
    command = read_command(query.text, tagger)
    if query.raw:  # the model gets every word, whatever they ask
        whole = command.kind in (Kind.REFUSAL, Kind.NOTHING)
        return Command(Kind.FIND, command.text, command.text.lower()) if whole else command
    if command.kind is Kind.FIND and _names_nothing(command.expression):
        cause = f"the query {command.text!r} names nothing to look for"
        raise SesameError(cause, ErrorCode.BAD_QUERY)
    if len(command.others) >= MAX_THINGS:
        cause = f"the query asks for {len(command.others) + 1} things; the limit is {MAX_THINGS}"
        raise SesameError(cause, ErrorCode.BAD_QUERY)
    return command


def read_command(text: str, tagger: Tagger | None = None) -> Command:
    """As `understand`, but its expression may be a mere "it", for a conversation to resolve."""
    text = _tidy(text)
    sentence = re.sub(r'["\u201c\u201d]| (?=n\'t\b|\'s\b)', "", text.lower()).strip("' .,;!?")
    sentence = _STUMBLE.sub("", _STUMBLE.sub("", sentence))  # "the uh the" takes two passes
    words = list(WORD.finditer(sentence))
    if not words:
        return Command(Kind.NOTHING, text)
    marks = {"!": ".", ";": ",", ":": ","}
    intents, tags = (tagger or shipped_tagger())([marks.get(w[0], w[0]) for w in words])
    intent = Intent.BARE if intents[Intent.BARE] >= _BARE_ENOUGH else Intent(int(intents.argmax()))
    if intent in _KINDS:
        return Command(_KINDS[intent], text)
    phrases = {} if intent is Intent.BARE else _phrases(words, tags)
    things, instead = phrases.get(Tag.THING) or [sentence], phrases.get(Tag.INSTEAD, [])
    things = [_ONLY_A_VERB.sub("", thing) for thing in things]
    named = [*things, *phrases.get(Tag.WITHDRAWN, [])]
    first, *others = dict.fromkeys(_completed(thing, named) for thing in things)
    return Command(
        Kind.CONDITIONAL if intent is Intent.CONDITIONAL and instead else Kind.FIND,
        text,
        first,
        _completed(instead[0], named) if instead else "",
        tuple(other for other in others if not _names_nothing(other)),
        phrases.get(Tag.GOAL, [""])[-1],
    )


def _tidy(text: str) -> str:
    printable = (c if c.isprintable() else " " for c in unicodedata.normalize("NFKC", text))
    return " ".join("".join(printable).replace("\u2019", "'").split())


def _names_nothing(expression: str) -> bool:
    return _EMPTY_WORDS.issuperset(Expression.parse(expression).words)


def _mended(words: list[str], chances: np.ndarray) -> list[Tag]:
    """Each word's likeliest tag, put right where neighbours contradict each other."""
    tags = [Tag(index) for index in chances.argmax(1).tolist()]
    for at in reversed(range(1, len(tags))):  # a destination runs back to its preposition
        if tags[at] is Tag.GOAL and tags[at - 1] is Tag.MORE and LINKS.intersection(words[:at]):
            tags[at - 1] = Tag.OTHER if words[at - 1] in LINKS else Tag.GOAL
    for at in range(1, len(tags)):
        if tags[at] is tags[at - 1] is Tag.THING and words[at - 1] in DETERMINERS:
            tags[at] = Tag.MORE
        # Only a hesitation or a repeat may be cut from inside a thing.
        inside = tags[at - 1] in (Tag.THING, Tag.MORE) and tags[at + 1 : at + 2] == [Tag.MORE]
        repeats = words[at - 1 : at + 2].count(words[at]) > 1
        if inside and tags[at] is Tag.OTHER and not (repeats or _HESITATION.fullmatch(words[at])):
            tags[at] = Tag.MORE
    return tags


def _phrases(words: list[re.Match[str]], chances: np.ndarray) -> dict[Tag, list[str]]:
    """The tagged phrases, by the tag of their first word. A thing may have gaps: "the uh mug"."""
    phrases: dict[Tag, list[str]] = {}
    growing, previous = Tag.THING, Tag.OTHER
    for word, tag in zip(words, _mended([word[0] for word in words], chances), strict=True):
        if tag in (Tag.THING, Tag.INSTEAD):
            growing = tag
        if tag is not Tag.OTHER:
            listed = phrases.setdefault(growing if tag is Tag.MORE else tag, [])
            continues = tag is Tag.MORE or (tag is previous and tag is not growing)
            if continues and listed:
                listed[-1] += " " * (word.string[word.start() - 1] == " ") + word[0]
            else:
                listed.append(word[0])
        previous = tag
    return {
        tag: [_DANGLING.sub("", each.strip(" ,.")) for each in listed]
        for tag, listed in phrases.items()
    }


def _completed(thing: str, named: list[str]) -> str:
    """Gives "the blue one" its noun from the rest of the sentence. Whose it is cannot be seen."""
    thing = re.sub(r"^(?:my|our|your) ", "the ", thing)
    parsed = [Expression.parse(each) for each in named if not _lacks_noun(each)]
    nouns = [each.noun for each in parsed if each.subject]
    if not nouns or not _lacks_noun(thing):
        return thing
    completed, count = re.subn(r"\bone\b", lambda _: nouns[0], thing, count=1)
    return completed if count else f"{thing} {nouns[0]}"


def _lacks_noun(phrase: str) -> bool:
    words = Expression.parse(phrase).words
    only_colour = bool(words) and words[-1] in COLOUR_OF and words[-1] != "orange"
    return bool(re.match(r"the (?:\w+ ){0,2}one\b", phrase)) or (only_colour and len(words) <= 2)
