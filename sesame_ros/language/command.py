"""Commands as people give them: "bring me the red mug" -> "the red mug"."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, auto

from sesame_ros.answer import Query
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.expression import DETERMINERS, FUNCTION_WORDS, Expression

MAX_CHARACTERS = 2000

_THE = rf"(?:{'|'.join(sorted(DETERMINERS))}|any|all|both|me|us)\b"
_COURTESY = (
    r"(?:(?:hey|hi|hello|ok|okay|robot|sesame|please|kindly|now|just|then)\b[,!.:]? "
    r"|(?:can|could|would|will) you (?:mind )?|(?:go|come)(?: and)? (?=get|find|fetch|grab|bring)"
    r"|i(?:'d| would)? (?:like|want|need) you to |help me (?:to )?|try to "
    r"|(?:tell|show) me (?=where|if|whether)|do you know (?=where|if|whether))+"
)
_MOVES = r"put|place|move|throw|drop|set|carry|deliver"
# Verbs that are also nouns count only before a determiner: "hand me the cup", but "hand cream".
_VERBS = (
    r"(?:bring|fetch|find|get|give|locate|segment|detect|identify|retrieve|show|take|grab)(?:ing)?"
    r"|look (?:for|at)|search for|point (?:to|at|out)|(?:go|drive|navigate|move) to|reach for"
    rf"|(?:pick|hand|pass|grasp|mask|highlight|outline|mark|spot|select|lift|hold|open|close|touch"
    rf"|push|follow|{_MOVES})(?= (?:up |over |down )?{_THE})|pick(?= up )"
)
_LEAD = (
    rf"(?:{_VERBS})(?: (?:me|us))?(?: (?:up|over|down|back)(?= {_THE})|(?<=pick) up)?"
    r"|where(?:'s|'re|s| is| are| can i find| did i (?:put|leave))?"
    r"|(?:if |whether )?(?:is there|are there|there is|there are"
    r"|(?:do |can |did )?you (?:see|spot))"
    r"|see(?= " + _THE + r")|have you (?:seen|got)"
    r"|i(?:'d| would)? (?:like|want|need)(?: to (?:have|find|get))?|i(?:'m| am) looking for"
    r"|(?:can|could|may) i (?:have|get)"
)
_TAIL = (
    r"(?:,? (?:please|thanks|thank you|for me|for us|to me|to us|(?:right )?now|anywhere"
    r"|(?:over )?here|in (?:this|the) (?:image|picture|photo|frame|scene|view)|in (?:view|sight)"
    rf"|(?:and|and then|then) (?:{_MOVES}|bring|give|hand|take|pick|come)\b.*))+"
)
_QUESTION = (
    r"(?:what|what's|which|who|who's|whose|why|how|when|is|are|was|were|does|do|did|should|has|"
    r"describe|tell|explain|count|read|say|list|summari[sz]e)\b"
)
_CONDITIONAL = [
    r"if (?:there(?: is|'s| are) no|there (?:isn't|aren't)(?: any)?"
    r"|you (?:can't|cannot|don't|do not) (?:see|find)) (?P<first>.+?)"
    r"(?:,? then|,| (?=(?:segment|find|bring|get|show|fetch) )) ?(?P<second>.+)",
    r"(?P<first>.+?)[,.;]? (?:or else|otherwise|(?:or,? )?if (?:not|there (?:is|are) none|there"
    r" isn't one))[,:]? (?P<second>.+)",
]


class Kind(Enum):
    FIND = auto()
    QUESTION = auto()  # to be answered by a language model, whole
    CONDITIONAL = auto()


@dataclass(frozen=True)
class Command:
    kind: Kind
    text: str
    expression: str = ""
    fallback: str = ""  # what a conditional request asks for instead, if that is clear


def check_text(text: str, max_characters: int = MAX_CHARACTERS) -> None:
    if len(text) > max_characters:
        raise SesameError(
            f"the query has {len(text)} characters, over the limit of {max_characters}",
            ErrorCode.BAD_QUERY,
        )
    if not any(character.isalnum() for character in text):
        raise SesameError("the query is empty: it holds no word", ErrorCode.BAD_QUERY)
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise SesameError("the query is not valid Unicode", ErrorCode.BAD_QUERY)


def understand(query: Query) -> Command:
    printable = (c if c.isprintable() else " " for c in unicodedata.normalize("NFKC", query.text))
    text = " ".join("".join(printable).replace("\u2019", "'").split())
    if query.bare:
        return Command(Kind.FIND, text, text.lower())
    sentence = re.sub(f"^{_COURTESY}", "", text.lower().strip("\"'\u201c\u201d .!?"))
    sentence = re.sub(r"[.?,] if so,? \w+ it(?: to me)?$", "", sentence)
    for pattern in _CONDITIONAL:
        if (match := re.fullmatch(pattern, sentence)) and "if so" not in sentence:
            first, second = (_thing(match[part])[0] for part in ("first", "second"))
            return Command(Kind.CONDITIONAL, text, first, re.sub(r" instead$", "", second))
    if re.match(r"if (?!there (?:is|are) |you see )", sentence) or re.search(
        r"[.?,] if ", sentence
    ):
        return Command(Kind.CONDITIONAL, text)
    expression, had_verb = _thing(sentence)
    if not had_verb and re.match(_QUESTION, sentence):
        return Command(Kind.QUESTION, text)
    if not query.raw and FUNCTION_WORDS.issuperset(Expression.parse(expression).words):
        raise SesameError(f"the query {text!r} names nothing to look for", ErrorCode.BAD_QUERY)
    return Command(Kind.FIND, text, expression)


def _thing(sentence: str) -> tuple[str, bool]:
    """What the sentence asks for, and whether a verb or "where" led up to it."""
    sentence = re.sub(f"^{_COURTESY}", "", sentence.strip(" ,.;!?"))
    sentence = re.sub(r"^(?:is|are) (.+) (?:here|there|visible|present)\b.*", r"find \1", sentence)
    lead = re.match(rf"(?:{_LEAD})(?: |$)", sentence)
    thing = re.sub(f"{_TAIL}$", "", sentence[lead.end() :] if lead else sentence)
    if lead:
        thing = re.sub(r"^where | (?:is|are|up)$", "", thing)
        if re.match(rf"(?:{_MOVES})\b(?! to)", lead[0]):  # the last place named is where it goes
            thing = re.sub(r"(.+) (?:on|onto|in|into|to|away|down)\b.*", r"\1", thing)
        thing = re.sub(
            r"(?<!next)(?<!close)(?<!closest)(?<!nearest) to the (?:kitchen|\w*room)$", "", thing
        )
    thing = re.sub(r"^(?:my|our|your) ", "the ", re.sub(r"^(?:any|all(?: of)?|both) ", "", thing))
    return thing.strip(" ,.;!?"), bool(lead)
