"""The words of an expression that depth can settle: "the tallest bottle", "the mug behind X"."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sesame_ros.language.expression import DETERMINERS, LINKS, Expression

_RANKINGS = {
    "nearest": "nearest", "closest": "nearest", "nearer": "nearest", "closer": "nearest",
    "farthest": "farthest", "furthest": "farthest", "farther": "farthest", "further": "farthest",
    "tallest": "tallest", "taller": "tallest", "shortest": "shortest", "shorter": "shortest",
    "biggest": "biggest", "largest": "biggest", "bigger": "biggest", "larger": "biggest",
    "smallest": "smallest", "smaller": "smallest", "highest": "highest", "lowest": "lowest",
}  # fmt: skip
_RELATIONS = {
    "in front of": "front", "behind": "behind", "on top of": "on", "on": "on", "above": "above",
    "underneath": "under", "under": "under", "beneath": "under", "below": "under",
    "next to": "near", "beside": "near", "near": "near", "close to": "near",
}  # fmt: skip
_RANKING, _RELATION = "|".join(_RANKINGS), "|".join(_RELATIONS)
_THAT_IS = r"(?: (?:that|which) (?:is|s))?"
_FROM = r"(?: (?:to|from) (?P<anchor>.+))?"
_FORMS = (
    rf"(?:the )?(?P<word>{_RANKING}) (?P<thing>.+?){_FROM}",
    rf"(?P<thing>.+?){_THAT_IS}(?: the)? (?P<word>{_RANKING})(?: away)?{_FROM}",
    rf"(?P<thing>.+?){_THAT_IS} (?P<word>nearest|closest) (?P<anchor>.+)",
    rf"(?P<thing>.+?){_THAT_IS} (?P<word>{_RELATION}) (?P<anchor>.+)",
)
_VIEWER = re.compile(r"me|us|you|here|(?:the )?(?:camera|robot|viewer)")


@dataclass(frozen=True)
class Spatial:
    thing: str  # "the mug"
    ranking: str = ""  # a value of _RANKINGS
    relation: str = ""  # or one of _RELATIONS
    anchor: str = ""  # empty: the camera


def mentions_space(text: str) -> bool:
    """Whether any expression within the text might be one that `read_spatial` takes."""
    return bool(re.search(rf"\b(?:{_RANKING}|{_RELATION})\b", str(Expression.parse(text))))


def read_spatial(text: str) -> Spatial | None:
    """None for any wording that these few forms do not cover in full."""
    words = str(Expression.parse(text))
    for form in _FORMS:
        if not (match := re.fullmatch(form, words)):
            continue
        thing, anchor = match["thing"], match["anchor"] or ""
        ranking, relation = _RANKINGS.get(match["word"], ""), _RELATIONS.get(match["word"], "")
        anchor = "" if _VIEWER.fullmatch(anchor) else anchor
        thing = thing if thing.split()[0] in DETERMINERS else f"the {thing}"
        if anchor and not (_is_plain(anchor) and (relation or ranking in ("nearest", "farthest"))):
            continue
        if ranking and not Expression.parse(thing).is_plural:
            placed = read_spatial(thing)
            if _is_plain(thing) or (placed and placed.relation):
                return Spatial(thing, ranking, anchor=anchor)
        elif relation and anchor and _is_plain(thing):
            return Spatial(thing, relation=relation, anchor=anchor)
    return None


def _is_plain(text: str) -> bool:
    """A noun and its adjectives, with no place or clause of its own."""
    expression = Expression.parse(text)
    has_clause = (LINKS - {"of"}) & set(expression.words)
    return bool(expression.subject) and not expression.places and not has_clause
