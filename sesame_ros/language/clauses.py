"""What an expression says beyond its noun: relations to other things, denials, and parts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import permutations

from sesame_ros.language.expression import COLOUR_OF, DETERMINERS, PLACE_OF, Expression
from sesame_ros.language.vocabulary import shipped

MAX_DENIALS = 3
# The first that matches the words before a noun phrase.
_RELATIONS = {
    "far": r"(?:far|farthest|furthest|farther|further|away) from",
    "near": r"next to|beside|by|near|nearest|closest|close to|closer to|between|against",
    "left": r"left (?:side )?of",
    "right": r"right (?:side )?of",
    "front": r"front of",
    "behind": r"behind|back of",
    "under": r"under|underneath|beneath|below",
    "above": r"above|over",
    "on": r"top of|atop|on",
    "in": r"inside|in",
    "with": r"with|w|has|holding|holds|wearing|carrying|containing",
}
_VIEW = frozenset("camera image picture photo screen frame view viewer robot front".split())
_ROOMS = frozenset(
    "room kitchen bedroom bathroom office hall hallway corridor garage lab workshop pantry garden "
    "house flat apartment".split()
)
_OPPOSITES = {
    word: other
    for pair in "open/closed empty/full plain/patterned clean/dirty folded/unfolded".split()
    for word, other in permutations(pair.split("/"))
} | {"shut": "open", "opened": "closed", "striped": "plain", "spotted": "plain"}
_SIDE = re.compile(r"the (top|bottom|side|edge|corner|back|front) of (the .+)")
_DENIAL = re.compile(
    r"(?:\b(?:that|which|who|but) )?(?:\b(?:is|are|s) )?"
    r"\b(?:(?P<lacking>without|with no|(?:does|do)(?: not|n t) have|has no|no)"
    r"|not|neither|(?:isn|aren) t|except(?: for)?|other than) "
)


@dataclass(frozen=True)
class Anchor:
    relation: str  # a key of _RELATIONS, or empty for any other tie
    thing: Expression


def split_relations(expression: Expression) -> tuple[list[str], list[Anchor]]:
    """The subject's own places in the frame, and the other things that it is placed by.

    "the big mug left of the laptop" has the place "big", and the anchor "left", "laptop".
    """
    places = Expression(expression.words[: expression.subject.stop]).places
    anchors, rest = [], Expression(expression.words[expression.subject.stop :])
    verb: tuple[str, ...] = ()
    while rest.subject:
        start, stop = rest.subject.start, rest.subject.stop
        if rest.words[start].endswith("ing") and not DETERMINERS & set(rest.words[:start][-1:]):
            verb, rest = rest.words[: start + 1], Expression(rest.words[start + 1 :])
            places += [PLACE_OF[word] for word in verb if word in PLACE_OF]
            continue
        lead, verb = " ".join((*verb[-1:], *rest.words[:start])), ()
        ties = ((name, re.search(rf"\b(?:{words})\b", lead)) for name, words in _RELATIONS.items())
        relation, tie = next(((name, tie) for name, tie in ties if tie), ("", None))
        is_named = shipped().index(rest.thing) is not None or bool(
            DETERMINERS & set(rest.words[:start])
        )
        if rest.thing and rest.thing not in _VIEW and rest.head not in _ROOMS and is_named:
            own = Expression.parse(lead[tie.end() :] if tie else "").words
            anchors.append(Anchor(relation, Expression((*own, *rest.words[start:stop]))))
            lead = lead[: tie.start()] if tie else lead
        places += Expression.parse(lead).places
        rest = Expression(rest.words[stop:])
    return places + rest.places, anchors


def marking_of(expression: Expression) -> str:
    """What the subject bears or wears: "green cap" in "the bottle with a green cap", or ""."""
    lead: list[str] = []
    for index in range(expression.subject.stop, len(expression.words)):
        word, chunk = expression.words[index], expression.chunks[index]
        is_borne = any(re.fullmatch(_RELATIONS["with"], each) for each in lead)
        if chunk and (is_borne or ("in" in lead and word in COLOUR_OF)):
            return chunk
        if chunk and not re.fullmatch(_RELATIONS["with"], word) and not word.endswith("ing"):
            break  # the rest is about another thing, as in "the mug by the box with a lid"
        lead.append(word)
    return ""


def opposite_of(expression: Expression) -> Expression | None:
    """ "the open box" -> "the closed box"."""
    for index in range(expression.subject.start, expression.naming.start):
        if other := _OPPOSITES.get(expression.words[index]):
            return expression.replace(range(index, index + 1), other)
    return None


def split_denial(expression: Expression) -> tuple[Expression, list[Expression]]:
    """What is wanted, and all that it must not be: "the mug that is not white" -> "white mug"."""
    text = str(expression)
    if match := re.search(r"\bnon (\w+) ", text):
        wanted = Expression.parse(text[: match.start()] + text[match.end() :])
        return wanted, [Expression.parse(f"{match[1]} {wanted.thing}")]
    match = _DENIAL.search(text)
    if not match or not (wanted := Expression.parse(text[: match.start()])).subject:
        return expression, []
    clauses = re.split(r" (?:nor|or|and not) ", text[match.end() :], maxsplit=MAX_DENIALS - 1)
    thing, lacking = wanted.thing or "one", bool(match["lacking"])
    return wanted, [_unwanted(thing, clause, lacking) for clause in clauses]


def _unwanted(thing: str, clause: str, lacking: bool) -> Expression:
    if lacking:
        unwanted = f"{thing} with {clause}"
    elif re.search(r"\bones?\b", clause):
        unwanted = re.sub(r"\bones?\b", thing, clause)
    elif (denied := Expression.parse(clause)).subject.start == 0 and not denied.thing:
        unwanted = f"{clause} {thing}"
    elif denied.words[0] in DETERMINERS or denied.thing == thing:
        unwanted = clause
    else:
        unwanted = f"{thing} {clause}"
    return Expression.parse(unwanted)


def split_part(expression: Expression) -> tuple[str, Expression] | None:
    """The part and its owner, for "the lid of the jar", "the jar's lid" and "the jar lid"."""
    words, stop, vocabulary = expression.words, expression.subject.stop, shipped()
    after = Expression(words[stop + 1 :])
    if words[stop : stop + 1] == ("s",) and after.subject.start == 0 and after.thing:
        is_owned = vocabulary.is_a(expression.thing, "person")  # "the girl's cup" is no part of her
        return None if is_owned else (after.thing, Expression(words[:stop]))
    if (side := _SIDE.match(str(expression))) and expression.thing not in ("", *_VIEW):
        return side[1], Expression.parse(side[2])
    if words[stop : stop + 1] == ("of",) and expression.thing and after.thing not in ("", *_VIEW):
        is_portion = expression.head in ("piece", "slice", "part", "pair", "bunch", "rest")
        holds = any(vocabulary.is_a(expression.thing, kind) for kind in ("package", "cup", "dish"))
        return None if is_portion or holds else (expression.thing, after)
    *owner, part = expression.thing.split() or [""]
    is_known = vocabulary.index(" ".join(owner)) is not None
    if is_known and vocabulary.is_a(part, "parts") and vocabulary.index(expression.thing) is None:
        return part, Expression((*words[: stop - 1], *words[stop:]))
    return None


def says_only_the_noun(expression: Expression) -> bool:
    words = enumerate(expression.words)
    return all(word in DETERMINERS or index in expression.naming for index, word in words)
