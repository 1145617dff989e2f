"""An answer as a sentence for the robot to speak."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sesame_ros.answer import Reason
from sesame_ros.language.text import DETERMINERS, NUMBERS, is_plural, plural_of, singular_of

NO_REQUEST = "I heard nothing to look for. Tell me what to find."
NOTHING_PENDING = "I do not know what you are referring to. Tell me what to find."
NEVER_MIND = "All right, I will leave it."
WHAT_INSTEAD = "All right. What should I look for instead?"
HERE_THEY_ARE = "Here they are."
CANNOT_TELL = "I cannot tell."


@dataclass(frozen=True)
class Voice:
    """The node speaks of what it sees, and the memory of what it has seen."""

    see: str = "see"
    found: str = "Here {is_} the {thing}."
    absent: str = "I see no {thing}."
    presents: str = "Here is {}."  # a thing that the robot chose

    def finds(self, thing: str, several: bool) -> str:
        return self.found.format(is_="are" if several else "is", thing=without_article(thing))

    def denies(self, thing: str) -> str:
        return self.absent.format(thing=without_article(thing))

    def doubts(self, thing: str) -> str:
        return f"I am not sure that I {self.see} {with_article(thing)}."

    def asks_which(self, thing: str, count: int, descriptions: Sequence[str]) -> str:
        question = listed(descriptions, ", or").capitalize() or "Which one do you mean"
        return f"I {self.see} {count} things that could be {with_article(thing)}. {question}?"


def without_article(phrase: str) -> str:
    """ "all of the mugs" -> "mugs"."""
    phrase = re.sub(r"^(?:(?:any|all|both|each|every|either)(?: of)?|one of) (?=.)", "", phrase)
    first, _, rest = phrase.partition(" ")
    return rest if first in DETERMINERS and rest else phrase


def with_article(phrase: str) -> str:
    return f"the {without_article(phrase)}"


def indefinite(noun: str) -> str:
    is_one = not is_plural(noun) and plural_of(noun) != noun
    return f"{'an' if re.match('[aeio]|u[^nst]|un[^i]', noun) else 'a'} {noun}" if is_one else noun


def counted(count: int, noun: str) -> str:
    """ "one stool", "three stools"."""
    number = NUMBERS[count - 1] if 0 < count <= len(NUMBERS) else count
    return f"{number} {singular_of(noun) if count == 1 else plural_of(noun)}"


def listed(phrases: Sequence[str], last: str = " and") -> str:
    return f"{', '.join(phrases[:-1])}{last} {phrases[-1]}" if phrases[1:] else "".join(phrases)


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def lost(noun: str) -> str:
    return f"I have lost sight of that {noun}. Ask me to look again."


def with_remark(reply: str, remark: str) -> str:
    """A question stays last, so that "yes" has one meaning."""
    statements, _, question = reply.rpartition(". ")
    is_asking = statements and reply.endswith("?")
    return f"{statements}. {remark} {question}" if is_asking else f"{reply} {remark}"


def explained(reasons: Sequence[Reason]) -> str:
    if not reasons:
        return "I have not looked for anything yet."
    checks = [f'"{reason.words}": {round(100 * reason.chance)}%' for reason in reasons]
    return f"This is how sure I am of each part. {'; '.join(checks)}."
