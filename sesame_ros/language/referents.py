"""Tagged words to a Referent. The tagger has said what each word is, so this only nests them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from sesame_ros.language.expression import Expression
from sesame_ros.language.request import Rank, Referent, Relation
from sesame_ros.language.tags import Role, Span, Word
from sesame_ros.language.text import NUMBERS, ORDINALS, joined
from sesame_ros.language.vocabulary import shipped

Words = tuple[Word, ...]
_THE = Word("the")
_LACKING = frozenset(("without", "no", "have"))


class Unparsed(ValueError):
    """Its message is the words that make no sense."""


def referent_of(words: Sequence[Word]) -> Referent:
    """Words that resume the head noun close every anchor that is open."""
    if not (words := tuple(words)):
        raise Unparsed
    first, *resumed = _split(words, [i for i, it in enumerate(words) if it.span is Span.RESUME])
    owner = max((i + 1 for i, word in enumerate(_own(first)) if word.role is Role.OWNS), default=0)
    owned = _own(first[owner:])
    parts = _Parts(owned)
    parts.take(first[owner + len(owned) :])
    for clause in resumed:
        parts.take(clause)
    whole = parts.whole
    if owner:
        whole = referent_of(tuple(word for word in first[:owner] if word.role is not Role.OWNS))
    return parts.referent(words, whole)


def relation_of(words: Words) -> Relation:
    """`words` open with a link, or else mean "on"."""
    link = tuple(takewhile(lambda word: word.role.is_link, words))
    role, rest = link[-1].role if link else Role.ON, words[len(link) :]
    ands = [i for i, word in enumerate(rest) if word.role is Role.AND][:1]
    halves = [rest[: ands[0]], rest[ands[0] + 1 :]] if role is Role.BETWEEN and ands else [rest]
    anchors = tuple(referent_of(half) for half in halves if half)
    if len(anchors) < len(halves) or not all(
        it.noun or it.is_it or it.is_spot or _stands_in(it.words) for it in anchors
    ):
        raise Unparsed(_text(words))
    return Relation(role, _text(link), anchors)


def with_noun(words: Sequence[Word], noun: str) -> Referent:
    """ "the blue one" -> "the blue mug". Words that have a noun of their own keep it."""
    words, named = tuple(words), tuple(Word(each, Role.NOUN) for each in noun.split())
    own = _own(words)
    if any(word.role is Role.NOUN for word in own):
        return referent_of(words)
    stand_ins = [i for i, word in enumerate(own) if word.role in (Role.ONE, Role.IT)]
    leading = takewhile(lambda word: word.text not in ("on", "in", "at", "to", "from"), own)
    start = stand_ins[0] if stand_ins else len([*leading])
    filled = (*words[:start], *named, *words[stand_ins[-1] + 1 if stand_ins else start :])
    referent = referent_of(filled if filled[0].text in ("the", "a") else (_THE, *filled))
    return replace(referent, is_plural=referent_of(words).is_plural) if words else referent


class _Parts:
    """What has been said of one noun so far."""

    def __init__(self, own: Words) -> None:
        self.own = list(own)
        self.judged: list[Word] = []  # clauses for the model: "with a cow on it"
        self.relations: list[Relation] = []
        self.denied: list[Words] = []
        self.whole: Referent | None = None

    def take(self, words: Words) -> None:
        while words:
            role, length = words[0].role, 1
            if role is Role.NOT:
                words = self._deny(words)
                continue
            if role is Role.WITH:
                length = _judged_length(words)
                self.judged += words[:length]
            elif role.is_link and (bare := _without_anchor(words)):
                # "[at] the left end of the couch": the place is the thing's own
                is_last = not any(word.role.is_link for word in words[bare:])
                self.own += [word._replace(role=Role.LOOK) for word in words[: bare * is_last]]
                length = bare
            elif role.is_link:
                length = _anchored_length(words)
                relation = relation_of(words[:length])
                is_part = shipped().is_a(Expression.of(self.own).named or "it", "parts")
                if not self.whole and relation.link in (Role.OF, *[Role.ON] * is_part):
                    self.whole = relation.anchor
                else:
                    self.relations.append(relation)
            elif role is Role.LOOK and self.judged:
                self.judged.append(words[0])
            else:
                self.own.append(words[0])
            words = words[length:]

    def _deny(self, words: Words) -> Words:
        """Returns the words that are left."""
        denial = tuple(takewhile(lambda word: word.role is Role.NOT, words))
        rest = words[len(denial) :]
        if not any(word.role is not Role.PLAIN for word in rest):
            raise Unparsed(_text(words))
        before_the_noun = rest[0].role is Role.LOOK or rest[0].text == "-"
        if before_the_noun and not any(word.role in (Role.NOUN, Role.ONE) for word in self.own):
            at = next(i for i, word in enumerate(rest) if word.role is not Role.PLAIN)
            self.denied.append(rest[at : at + 1])  # "the non-red mug"
            return rest[at + 1 :]
        lead = (Word("with", Role.WITH),) * bool(_LACKING & {word.text for word in denial})
        for clause in _split(rest, [i for i, word in enumerate(rest) if word.role is Role.AND]):
            said = tuple(word for word in clause if word.role not in (Role.AND, Role.NOT))
            if said:
                with_noun(lead + said, "thing")  # raises now, if it makes no sense
                self.denied.append(lead + said)
        return ()

    def referent(self, words: Words, whole: Referent | None) -> Referent:
        own, roles = self.own, [word.role for word in self.own]
        start = roles.index(Role.NOUN) if Role.NOUN in roles else len(own)
        noun = [*takewhile(lambda word: word.role is Role.NOUN, own[start:])]
        described = [
            word._replace(role=Role.LOOK) if word.role is Role.NOUN else word
            for word in (*own[:start], *own[start + len(noun) :])
            if word.role in (Role.LOOK, Role.NOUN)
        ]
        before = roles[:start].count(Role.LOOK)
        if not whole and (at := _owner_length(noun)):
            whole, noun = referent_of((_THE, *noun[:at])), noun[at:]
        article = [_THE] * (words[0].role is Role.PLAIN)  # "blue shirt" is whoever wears one
        looks = Expression.of(
            [*article, *described[:before], *noun, *described[before:], *self.judged]
        )
        counted = [word.text for word in own if word.role is Role.COUNT]
        count, rank = _count(counted), _rank(own)
        several = {"ones", "them", "those", "others"} & {word.text for word in own}
        is_plural = count != 1 and bool(looks.is_plural or several or counted)
        if rank and any(word == Word("of", Role.PLAIN, word.span) for word in own[:start]):
            count, is_plural = None, False  # "the biggest of the three boxes"
        return Referent(
            words,
            looks,
            is_plural,
            count,
            rank,
            tuple(self.relations),
            tuple(self.denied),
            whole,
            is_it=Role.IT in roles,
            is_other=Role.ANOTHER in roles,
            is_spot=Role.SPOT in roles,
        )


def _own(words: Words) -> Words:
    return tuple(takewhile(lambda word: not word.role.is_link and word.role is not Role.NOT, words))


def _split(words: Words, starts: list[int]) -> list[Words]:
    edges = [0, *filter(None, starts), len(words)]
    return [words[start:stop] for start, stop in pairwise(edges)]


def _text(words: Sequence[Word]) -> str:
    return joined(word.text for word in words)


def _stands_in(words: Words) -> bool:
    return any(word.role in (Role.ONE, Role.ANOTHER) for word in words)


def _judged_length(words: Words) -> int:
    """Up to the next place or link, which is about the wearer: "in a red hat | on the left"."""
    length = 1
    for at, word in enumerate(words[1:], 2):
        if word.role is Role.NOT or (word.role.is_link and word.role not in (Role.WITH, Role.OF)):
            break
        ahead = takewhile(lambda it: it.role in (Role.LOOK, Role.NOUN), words[at:])
        if word.role.is_place and not any(it.role is Role.NOUN for it in ahead):
            break
        length = length if word.role is Role.PLAIN else at
    return length


def _without_anchor(words: Words) -> int:
    """The link's length, if a place and no thing follows it; else 0."""
    length = len([*takewhile(lambda word: word.role.is_link, words)])
    roles = {word.role for word in _own(words[length:])}
    names_one = roles & {Role.NOUN, Role.ONE, Role.IT, Role.ANOTHER, Role.SPOT}
    return length * (not names_one and any(role.is_place for role in roles))


def _anchored_length(words: Words) -> int:
    """An anchor takes all that follows, but for "and under ..." or "that is not ..."."""
    ends = (
        at
        for at, word in enumerate(words)
        if word.role is Role.NOT
        or (word.role is Role.AND and any(it.role.is_link for it in words[at + 1 : at + 2]))
    )
    return next(ends, len(words))


def _owner_length(noun: Sequence[Word]) -> int:
    """How many words name the whole in "the fridge handle". 0 for a name such as "bottle cap"."""
    vocabulary, owner = shipped(), _text(noun[:-1])
    is_part = bool(owner) and (vocabulary.is_a(noun[-1].text, "parts") or noun[-1].text == "top")
    is_a_name = vocabulary.index(_text(noun)) is not None
    return (len(noun) - 1) * (is_part and not is_a_name and vocabulary.index(owner) is not None)


def _number(word: str, names: Sequence[str]) -> int | None:
    digits = re.fullmatch(r"([0-9]{1,4})(?:st|nd|rd|th)?", word)
    return names.index(word) + 1 if word in names else int(digits[1]) if digits else None


def _count(words: Sequence[str]) -> int | None:
    """None for "all" and "a few"."""
    values = {"both": 2, "any": 1, "either": 1}
    return next(filter(None, (values.get(it) or _number(it, NUMBERS) for it in words)), None)


def _rank(own: Sequence[Word]) -> Rank | None:
    said = [word for word in own if word.role.is_place or word.role is Role.ORDINAL]
    ordinals = [word.text for word in said if word.role is Role.ORDINAL]
    values = (_number(it, ORDINALS) or _number(it, NUMBERS) for it in ordinals)
    value, is_last = next(filter(None, values), 0), "last" in ordinals
    if ordinals and not (value or is_last):
        raise Unparsed(" ".join(ordinals))
    places = tuple(dict.fromkeys(word.role for word in said if word.role.is_place))
    return (
        Rank(places, -max(value, 1) if is_last else max(value - 1, 0), _text(said))
        if said
        else None
    )
