"""The words of a need. A language model reads them, so they are kept just as they were said."""

from __future__ import annotations

from collections.abc import Sequence

from sesame_ros.language.expression import VAGUE
from sesame_ros.language.tags import Role, Span, Word
from sesame_ros.language.text import DETERMINERS, joined
from sesame_ros.language.vocabulary import shipped

_STOPS = {*",.?!;(", "please", "thanks", "thank"}
_OPENERS = {*DETERMINERS, *VAGUE, "somewhere", "i", "it", "what", "where", "which"}
# After "that", these go on to say how a thing looks or where it is, and a picture shows that.
_SHOWN = {*"is are s was were has have isn aren not looks sits lies stands hangs you".split()}


def _clause(words: Sequence[Word], first: int, last: int) -> str:
    """From `first`, or from the start of its clause if it opens nothing, to the end of `last`'s."""
    stops = [at for at, word in enumerate(words) if word.text in _STOPS]
    start = max((at + 1 for at in stops if at < first), default=0)
    start = max((at for at in range(start, first + 1) if words[at].text in _OPENERS), default=start)
    start -= start > 0 and words[start - 1].text in DETERMINERS
    stop = min((at for at in stops if at > last), default=len(words))
    return joined(word.text for word in words[start:stop])


def need_in(words: Sequence[Word]) -> str:
    """For an utterance that the tagger took for a need."""
    tagged = [at for at, word in enumerate(words) if word.span is Span.NEED] or range(len(words))
    return _clause(words, tagged[0], tagged[-1])


def riddle_in(words: Sequence[Word]) -> str:
    """ "The animal that barks" names a wide class, and leaves its kind to knowledge. Else empty."""
    things = (at for at, word in enumerate(words) if word.span in (Span.THING, Span.MORE))
    head = next((at for at in things if words[at].role is Role.NOUN), len(words))
    if len(words) < head + 3:
        return ""
    noun, link, after = words[head : head + 3]
    is_clause = link.text in ("that", "which", "whose") and after.text not in _SHOWN
    is_purpose = link.text == "to" and after.text not in DETERMINERS and after.role is not Role.NOUN
    is_purpose &= after.span in (Span.MORE, Span.RESUME) and not after.role.is_link
    is_wide = noun.text in VAGUE or shipped().is_class(noun.text)
    return _clause(words, head, head) if is_wide and (is_clause or is_purpose) else ""
