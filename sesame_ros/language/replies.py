"""A language model's reply as data: does it deny, and what does it offer instead?"""

from __future__ import annotations

import re

from sesame_ros.language.speech import without_article
from sesame_ros.language.text import DETERMINERS

MAX_SUGGESTION_WORDS = 24
_NEGATION = re.compile(
    r"\b(?:no|nope|not|cannot|none|nothing|neither|nor|never|nowhere|absent|absence|missing|lacks?"
    r"|lacking|unable|sorry|unfortunately|negative|(?:de)?void|fails?|\w+n't)\b"
)
_BREAK = re.compile(
    r"[.;:!?\u2014\u2013\n]+|, | - "
    r"|\b(?:but|however|although|though|yet|whereas|instead of|rather than|in place of)\b"
)
# Wordings differ without end, but they talk about the search, and a suggestion talks about the
# scene. So the suggestion is what remains when talk about the search is peeled off both ends.
_TALK = frozenset(
    """able about actually after afraid aiming all also alternative alternatively am any anything
    apologies apologize appear appears around as ask asked asking assist attention available be
    been being believe by can certainly chance check clearly closely comes confirm confused consider
    considered considering contain contains could definitely depicted depicts describe described
    detect detected did discern display displays do does either else evident exist exists
    explore feature featured features find focus found frame get guess have help helps here
    highlight how i i'd i'll i'm i've identified identify if image in include included includes
    indeed inquiring instead intend intended interest interested interesting interests it it's
    item just know let like likely locate located look looking looks make match matches may maybe me
    mean meant mention mentioned might mind mistaken need needed nevertheless nonetheless note
    notice noticeable noticed object observe observed offer one only option perchance perhaps
    photo photograph picture please point possible possibly prefer presence present probably
    question rather really refer referring related relevant request requested resemble resembles
    resembling say scene search searching see seek seeking seem seems seen segment
    segmented shall should show showing shown shows similar so something spot spotted still
    substitute such suggest suggestion suppose sure tell that's then there there's thing think
    thinking try trying upon useful view visible want wanted we well were what where while will
    wish within wonder would yes you you'd you'll you're
    appearance captures displayed distinct highlights makes notable prominent quite reveals
    showcases sight stands striking""".split()
)
_LINKS = frozenset(
    """of in on at to from with w without by near next beside behind under below above over between
    beneath underneath inside against for and or but is are was has have who which whose not no
    neither nor wearing holding off up down out""".split()
)
_EDGE = _TALK | _LINKS | DETERMINERS
_ADVERB = re.compile(r"\w+(?:ently|antly|ably|ctly|inly|ngly|fully)")
# All up to here leads in, whatever the verb: "the picture clearly has", "take a look at".
_LEAD_IN = re.compile(
    r"^\W*(?:the|this) (?:image|picture|photo|scene) (?:\w+ly )?(?:does \w+|is \w+ with|\w+s)\b"
    r"|^.*\b(?:presence of|a look at|note of)\b"
)
_SIGHTING = re.compile(r"\b(?:see|is|are|there's|has|shows?|found|find|only|just)\b")
_RANKED = re.compile(
    r"\b(?:closest|nearest|best|close) (?=match|thing|object|item|one|i\b|to (?:it|that))"
)


def is_denial(reply: str) -> bool:
    """Whether the first sentence says no."""
    opening = re.split(r"[.!?]", reply.lower().replace("\u2019", "'"))[0]
    return bool(_NEGATION.search(opening)) and not re.match(r"\W*yes\b", opening)


def suggestions(reply: str, asked: str = "") -> list[str]:
    """The phrases that a denial may be offering, likeliest first. They still need checking."""
    text = _RANKED.sub("", reply.lower().replace("\u2019", "'").replace("[seg]", ""))
    text = re.sub(r"[\"\u201c\u201d*()]|(?<!\w)'|'(?!\w)", "", text)
    thing = without_article(asked.lower().strip(" ."))
    # Its first mention is the denied one, and may hold commas or "not" of its own. But in
    # "No, but the left red mug" the thing asked for is part of the offer.
    if thing and (mention := re.search(rf"(?<!\w){re.escape(thing)}(?!\w)", text)):
        before = text[: mention.start()]
        if not (_NEGATION.search(before) and re.search(r"\b(?:but|mean)\b", before)):
            text = f"{before}nothing{text[mention.end() :]}"
    clauses = _BREAK.split(text)
    denial = next((index for index, each in enumerate(clauses) if _NEGATION.search(each)), 0)
    # Before the denial comes mostly throat-clearing: "After a careful look, ...".
    clauses = [*filter(_SIGHTING.search, clauses[:denial]), *clauses[denial:]]
    phrases = [
        _peeled(_LEAD_IN.sub("", clause).split())
        for clause in reversed(clauses)
        if not _NEGATION.search(clause)
    ]
    return [phrase for phrase in dict.fromkeys(phrases) if phrase and phrase != thing]


def _peeled(words: list[str]) -> str:
    inner = [
        index for index, word in enumerate(words) if not (word in _EDGE or _ADVERB.fullmatch(word))
    ]
    if not inner:
        return ""
    stop = inner[-1] + 1
    stop += words[stop : stop + 1] == ["one"]  # "the left one"
    return " ".join(words[inner[0] : stop][:MAX_SUGGESTION_WORDS])
