"""Class names as labelling tools write them, to the words that a person would say."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

NOT_THINGS = frozenset({"background", "bg", "unlabeled", "unlabelled", "void", "ignore", "ignored"})


def spoken(name: str) -> str:
    """Gives "soup can" for "soup_can", "Soup-Can" or "SoupCan"; "mug handle" for "mug:handle"."""
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)
    name = re.sub(r"[_:,]|(?<=[^\W\d]{2})-(?=\w{2})", " ", name)  # "t-shirt" keeps its hyphen
    return " ".join(name.lower().split())


def spoken_names(names: Iterable[str]) -> dict[str, str]:
    """Each name, spoken. Synonyms go ("sofa, couch"), unless they tell two classes apart."""
    whole = {name: spoken(name) for name in names}
    first = {name: spoken(name.split(",")[0]) for name in whole}
    uses = Counter({whole[name]: first[name] for name in whole}.values())
    return {name: first[name] if uses[first[name]] == 1 else whole[name] for name in whole}
