"""What text is taken at all, and its words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from sesame_ros.errors import ErrorCode, SesameError

MAX_CHARACTERS = 2000
# A recogniser's marks for sounds that are not speech. Round brackets may hold real words, so
# unless they are all there is, the tagger judges them.
_MARK = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\*[^*]*\*|\u266a[^\u266a]*\u266a|^\W*\([^()]*\)\W*$")
_PAUSE = re.compile(r"\.{2,}|[;:\u2013\u2014]| -+ |-+ |--+")
DETERMINERS = frozenset("a an the this that these those my your our his her their its some".split())
NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
)
IRREGULAR_PLURALS = {
    "person": "people", "man": "men", "woman": "women", "child": "children", "foot": "feet",
    "mouse": "mice", "knife": "knives", "shelf": "shelves", "loaf": "loaves", "leaf": "leaves",
    "scarf": "scarves", "goose": "geese", "tooth": "teeth",
}  # fmt: skip
_ONE_THING = frozenset(
    "lens scissors glasses eyeglasses sunglasses goggles spectacles binoculars pliers tongs "
    "tweezers shears clippers headphones earphones earbuds jeans pants trousers shorts leggings "
    "pajamas stairs blinds fries chips noodles cards canvas thermos series".split()
)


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


def tidy(text: str) -> str:
    """One line of printable characters."""
    printable = (c if c.isprintable() else " " for c in unicodedata.normalize("NFKC", text))
    return " ".join("".join(printable).replace("\u2019", "'").split())


def split_words(text: str) -> list[str]:
    """In lower case, with each punctuation mark that may matter as a word of its own."""
    text = _PAUSE.sub(" , ", _MARK.sub(" ", tidy(text).lower())).replace("!", ".")
    text = re.sub(r" (?=n't\b|'s\b)|(?<!\w)'(?!s\b)|'(?!\w)", "", text)
    return re.findall(r"[^\W_]+|[,.?()'-]", text.strip(" ,.?"))


def joined(words: Iterable[str]) -> str:
    """The words of `split_words`, as text again."""
    return re.sub(r" ?(['-]) ?", r"\1", " ".join(words))


def plural_of(noun: str) -> str:
    first, of, contents = noun.partition(" of ")
    *others, head = first.split()
    if head in IRREGULAR_PLURALS:
        head = IRREGULAR_PLURALS[head]
    elif not is_plural(head) and head not in _ONE_THING:
        head = re.sub(r"(?<=[^aeiou])y$", "ie", head)
        head += "es" if head.endswith(("s", "x", "ch", "sh", "ato")) else "s"
    return " ".join([*others, head]) + of + contents


def is_plural(noun: str) -> bool:
    *others, head = noun.partition(" of ")[0].split() or [""]
    if head == "glasses":
        return noun != head and others[-1:] not in (["reading"], ["eye"], ["safety"])
    has_s = head.endswith("s") and not head.endswith(("ss", "us", "is"))
    return head in IRREGULAR_PLURALS.values() or (has_s and head not in _ONE_THING)


def singular_of(noun: str) -> str:
    if not is_plural(noun):
        return noun
    first, of, contents = noun.partition(" of ")
    *others, head = first.split()
    regular = re.sub(r"(?:(?<=ss|ch|sh)|(?<=x)|(?<=ato)|(?<=bus))es$|s$", "", head)
    regular = re.sub(r"(?<![kv])(?<=..)ie$", "y", regular)
    singulars = (one for one, several in IRREGULAR_PLURALS.items() if several == head)
    return " ".join([*others, next(singulars, regular)]) + of + contents
