"""What a person says back: "yes", "no, the other one", "the second from the left"."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto

from sesame_ros.language.expression import COLOUR_OF, LINKS, PLACE_OF, Expression, is_content


def _any_of(phrases: str) -> str:
    """A pattern for phrases that are separated by commas; the longest that fits is taken."""
    listed = sorted((phrase.strip() for phrase in phrases.split(",")), key=len, reverse=True)
    return rf"(?:{'|'.join(listed)})(?: |$)"


# All are matched against words alone: lower case, with no punctuation or apostrophes.
_YES = _any_of(
    """yes, yeah, yea, yep, yup, yah, ya, y, aye, sure, ok, okay, alright, all right, correct,
    exactly, indeed, affirmative, absolutely, definitely, certainly, of course, uh huh, mm hmm, mhm,
    fine, good, great, perfect, go ahead, go on, go for it, do it, do that, why not, i do, i did,
    i guess, i guess so, i think so, i suppose so, please do, sounds good, that will do, thatll do,
    that works, thats it, thats right, thats correct, thats fine, thats the one, that is it,
    that is right, that is correct, that is fine, that is the one, thats what i meant, you got it"""
)
_NO = _any_of(
    """no, nope, nah, n, negative, uh uh, not really, not quite, not that, not that one, not this,
    not this one, not it, not those, not them, wrong, wrong one, the wrong one, thats wrong,
    thats not it, thats not right, thats not the one, thats the wrong one, that is not it,
    that is wrong, that is the wrong one, thats not what i meant, i dont think so, of course not,
    definitely not, absolutely not, certainly not, neither, neither one, neither of them,
    neither of those, none, none of them, none of those, none of these"""
)
_CANCEL = _any_of(
    """never mind, nevermind, never mind that, forget it, forget that, forget about it, cancel,
    cancel that, cancel it, stop, abort, leave it, skip it, dont bother, nothing, start over,
    dont worry about it, i changed my mind, ive changed my mind"""
)
_PADDING = _any_of(
    """uh, um, er, erm, uhm, hmm, ah, oh, well, please, thanks, thank you, sorry, actually, robot,
    wait, then, just, but, i mean, i meant, i said"""
)
_TRAILING = re.compile(r"(?: (?:please|thanks|thank you|then|instead|will do|is fine))+$")
_WHOLE = {
    "IT": r"it|that|this|them|those|these|(?:that|this|the same) one|the same|him|her",
    "ALL": r"(?:both|all)(?: (?:of )?(?:them|those|these|two|three|four))?|them (?:both|all)"
    r"|the two(?: of them)?|every one|each(?: one| of them)?",
    "ANY": r"(?:either|any|whichever)(?: one)?(?: of (?:them|those|these))?(?: you \w+| is \w+)?"
    r"|one of them|(?:it )?does(?:nt| not) matter(?: which(?: one)?)?|i dont (?:care|mind)"
    r"|whatever|you (?:choose|pick|decide)",
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_NUMBERS = "one two three four five six seven eight nine ten".split()
_RANK_OF = {
    spelling: rank
    for rank, (ordinal, number) in enumerate(zip(_ORDINALS, _NUMBERS, strict=True))
    for spelling in (ordinal, f"number {number}", f"number {rank + 1}", str(rank + 1))
} | {"1st": 0, "2nd": 1, "3rd": 2, "4th": 3, "5th": 4, "former": 0, "last": -1, "latter": -1}
_PLACE_OF = PLACE_OF | {
    "behind": "back", "near": "front", "little": "small", "littler": "small",
    "tall": "tall", "taller": "tall", "tallest": "tall",
    "short": "short", "shorter": "short", "shortest": "short",
}  # fmt: skip
_RELATIONS = {
    "left": r"(?:(?:to|on|at) the )?left (?:side )?of",
    "right": r"(?:(?:to|on|at) the )?right (?:side )?of",
    "nearest": r"(?:closest|nearest|closer|nearer)(?: to)?",
    "farthest": r"(?:f[au]rthest|f[au]rther|far|away)(?: away)? from",
    "near": r"(?:right )?(?:next to|beside|by|near|close to)",
    "behind": r"behind",
    "front": r"in front of",
    "above": r"above|over|on top of",
    "below": r"below|under|underneath|beneath",
    "on": r"on",
}
_OTHER = frozenset(("other", "another", "different", "others", "next"))
_STAND_INS = frozenset(("one", "ones", "thing", "hand", "colored", "coloured", "thats"))


class Move(Enum):
    YES = auto()
    NO = auto()
    CANCEL = auto()
    IT = auto()
    ALL = auto()
    ANY = auto()
    WORDS = auto()  # anything else: a choice, or a new request


@dataclass(frozen=True)
class Followup:
    move: Move
    words: str = ""  # what follows any "yes" or "no"
    agrees: bool = False
    rejects: bool = False


def read_followup(text: str) -> Followup:
    found = list(re.finditer(r"[^\W_]+(?:['\u2019][^\W_]+)*", text := text.lower()))
    rest = " ".join(re.sub("['\u2019]", "", word[0]) for word in found)
    last = ""  # of "yes... no", the last counts
    while rest:
        leads = {"no": _NO, "yes": _YES, "cancel": _CANCEL, "": _PADDING}
        heard = [(m.end(), name) for name, p in leads.items() if (m := re.match(p, rest))]
        length, name = max(heard, default=(0, ""))
        if not length:
            break
        rest, last = rest[length:], name or last
    if not rest:
        moves = {"yes": Move.YES, "no": Move.NO, "cancel": Move.CANCEL}
        move = moves.get(last, Move.YES if "please" in text else Move.WORDS)
        return Followup(move, "", last == "yes", last == "no")
    short = _TRAILING.sub("", rest)
    move = next((Move[name] for name, p in _WHOLE.items() if re.fullmatch(p, short)), Move.WORDS)
    start, word = found[-len(rest.split())].start(), rest.split()[0]
    runs_on = re.fullmatch(r"\W*\w+ ", text[:start]) and is_content(word) and word not in COLOUR_OF
    if runs_on and move is Move.WORDS and last != "no":  # "stop sign", "robot vacuum"
        start = 0
    return Followup(move, text[start:], last == "yes", last == "no")


@dataclass(frozen=True)
class Choice:
    """A description of one among several things of a kind."""

    words: tuple[str, ...]
    colours: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    rank: int | None = None  # from 0; -1 is the last
    relation: str = ""
    landmark: str = ""
    other: bool = False
    names_noun: bool = False  # "the left mug", not "the left one"
    needs_model: bool = False  # it has words that masks alone cannot check: "the striped one"

    def expression(self, noun: str) -> str:
        """For a new search: "the blue one" -> "the blue mug"."""
        words = [word for word in self.words if word not in _OTHER or word == "next"]
        if not self.names_noun:
            stand_ins = [i for i, word in enumerate(words) if word in ("one", "ones")]
            links = [i for i, word in enumerate(words) if word in LINKS]
            at = (stand_ins or links or [len(words)])[0]
            words[at : at + bool(stand_ins)] = [noun]
        return " ".join(words if words[0] in ("the", "a") else ["the", *words])


def read_choice(phrase: str, noun: str = "") -> Choice | None:
    """None if the phrase names something other than `noun`, or says nothing of which."""
    said = _TRAILING.sub("", " ".join(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", phrase))))
    said = re.sub(r"\b(?:uh|um|er|erm) ", "", said.lower())
    head, relation, landmark = _split_at_relation(said)
    rank = next((_RANK_OF[m] for m in re.findall(r"number \w+|\w+", head) if m in _RANK_OF), None)
    words, kind = re.sub(r"number \w+", "", head).split(), Expression.parse(noun).words
    kind = (*kind, *(f"{word}s" for word in kind))
    known = {*kind, *COLOUR_OF, *_PLACE_OF, *_RANK_OF, *_OTHER, *_STAND_INS}
    unknown = [word for word in words if is_content(word) and word not in known]
    # Up to the first link: in "the cup with the blue one", "one" does not stand for the noun.
    opening = words[: next((i for i, w in enumerate(words) if w in LINKS), len(words))]
    names_noun = any(word in kind for word in opening[-1:]) or (
        any(word in kind for word in opening) and not unknown
    )
    stands_in = any(
        word in ("one", "ones") and (i > 0 or len(opening) == 1) for i, word in enumerate(opening)
    )
    if words[:2] == ["one", "of"] or (
        set(unknown) & set(opening) and not (names_noun or stands_in)
    ):
        return None
    choice = Choice(
        tuple(said.split()),
        tuple(COLOUR_OF[word] for word in words if word in COLOUR_OF and word not in kind),
        tuple(_PLACE_OF[word] for word in words if word in _PLACE_OF and word not in _RANK_OF),
        rank,
        relation,
        landmark,
        bool(_OTHER & set(words)),
        names_noun,
        bool(unknown) or bool({"not", "no", "without", "between"} & set(words)),
    )
    says_which = choice.colours or choice.places or relation or choice.other or unknown
    return choice if says_which or rank is not None else None


def _split_at_relation(said: str) -> tuple[str, str, str]:
    """ "the red one next to the sink" -> "the red one", "near", "the sink"."""
    found = [
        (match.start(), -match.start(1), relation, match[1])
        for relation, pattern in _RELATIONS.items()
        for match in re.finditer(rf"\b(?:{pattern}) (?=(.+))", said)
    ]
    for start, _, relation, landmark in sorted(found):
        first = Expression.parse(landmark.split(" of ")[0]).words
        is_it = re.fullmatch(_WHOLE["IT"], landmark)
        named = any(is_content(w) and w not in COLOUR_OF and w not in _STAND_INS for w in first[:3])
        placed = relation == "on" and any(word in PLACE_OF for word in first[:2])
        if is_it or (named and not placed):
            return said[:start], relation, "it" if is_it else landmark
    return said, "", ""
