"""Guards on the tagger's labels. Its worst mistake would be to drop a word that matters."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise, product, takewhile

from sesame_ros.language.expression import VAGUE, Expression
from sesame_ros.language.tags import Role, Span, Word
from sesame_ros.language.text import DETERMINERS, split_words
from sesame_ros.language.vocabulary import shipped, stem

_OF_A_THING = Span.THING, Span.INSTEAD, Span.MORE
_OWNER = Role.NOUN, Role.LOOK, Role.OWNS
_SIDES = {Role.LEFT: Role.LEFT_OF, Role.RIGHT: Role.RIGHT_OF}
_PAUSE = re.compile(r"u+h+m*|u+m+|e+r+m*|hm+|a+h|eh|like|\W")


def accounted_for(words: list[Word], plain: Collection[str], needs_a_thing: bool) -> list[Word]:
    """A word beside a thing is dropped only if it is known to be idle, or is a restart."""
    texts = [word.text for word in words]
    if needs_a_thing and not any(word.span in (*_OF_A_THING, Span.WITHDRAWN) for word in words):
        for at in (at for at, word in enumerate(words) if word.span is Span.OTHER):
            if texts[at] in ("it", "them") or shipped().index(texts[at]) is not None:
                words[at] = Word(
                    texts[at], Role.IT if texts[at] in ("it", "them") else Role.NOUN, Span.THING
                )
                break
    said = [at for at, text in enumerate(texts) if not _PAUSE.fullmatch(text)]
    restarted = {
        at
        for start, length in product(range(len(said)), (1, 2, 3, 4))
        if [texts[i] for i in said[start:][:length]]
        == [texts[i] for i in said[start + length :][:length]]
        for at in said[start:][: 2 * length]
    }

    def is_noise(at: int) -> bool:
        is_bracketed = texts[:at].count("(") > texts[:at].count(")")
        return is_bracketed or at in restarted or at not in said

    kept = [at for at in range(len(words)) if words[at].span is not Span.OTHER or not is_noise(at)]
    for at, following in reversed([*pairwise(kept)]):
        word, after = words[at], words[following]
        if after.span not in _OF_A_THING or is_noise(at):
            continue
        is_bare = after.role in (Role.LOOK, Role.NOUN) and following == at + 1
        if word.span is Span.THING and after.span is Span.THING and is_bare and word.text in plain:
            words[at] = word._replace(span=Span.OTHER)  # "[find] cutting board"
        elif _is_lost(word, after, is_bare, plain):
            role = word.role if word.role is Role.NOUN or word.role >= Role.LEFT else Role.LOOK
            words[at] = Word(
                word.text, Role.LOOK if is_bare and role is Role.NOUN else role, after.span
            )
            words[following] = after._replace(span=Span.MORE)
    for at in range(1, len(words)):
        is_unknown = words[at].span is Span.OTHER and texts[at] not in plain and not is_noise(at)
        if is_unknown and words[at - 1].span in _OF_A_THING:
            words[at] = Word(texts[at], Role.UNSEEN, Span.MORE)  # so that the reply names it
    return words


def _is_lost(word: Word, after: Word, is_bare: bool, plain: Collection[str]) -> bool:
    """`after` is a word of a thing, and `is_bare` if it comes at once, with no article."""
    if word.span is Span.WITHDRAWN:  # "the [green], uh, sponge" takes nothing back
        return is_bare or after.role is Role.NOUN
    is_name = word.role is Role.NOUN and shipped().index(word.text) is not None
    is_inside = after.span is Span.MORE and (is_name or word.role >= Role.LEFT)
    return word.span is Span.OTHER and (is_inside or (is_bare and word.text not in plain))


def mended(words: list[Word], names: Collection[str]) -> list[Word]:
    """With what the tagger cannot know: which names were taught, and which things have parts."""
    for at in reversed(range(len(words))):
        word, before, after = words[at], words[:at][-1:], words[at + 1 : at + 2]
        is_alone = all(it.role is not Role.UNSEEN for it in before + after)
        is_listed = word.role is Role.UNSEEN and is_alone and shipped().index(word.text) is not None
        if is_listed or (word.role is Role.ONE and word.text in VAGUE):
            words[at] = word._replace(role=Role.NOUN)
        anchor = [*takewhile(lambda it: not it.role.is_link, words[at + 1 :])]
        if word.role.is_link and {it.role for it in anchor} - {Role.PLAIN} == {Role.UNSEEN}:
            stop = at + 1 + len(anchor)  # "[from the] shed"
            words[at:stop] = [it._replace(role=Role.UNSEEN) for it in words[at:stop]]
    for at in (at for at, word in enumerate(words) if word.role is Role.OWNS and word.text == "s"):
        start = max((i for i in range(at) if words[i].role not in _OWNER), default=-1) + 1
        owner, owned = Expression.of(words[start:at]).noun, Expression.of(words[at + 1 :]).noun
        is_alive = any(shipped().is_a(owner, kind) for kind in ("person", "animal"))
        if is_alive and not any(shipped().is_a(owned, kind) for kind in ("parts", "clothes")):
            words[start : at + 1] = [it._replace(role=Role.UNSEEN) for it in words[start : at + 1]]
    return _with_names(_with_sides(words), names)


def _with_sides(words: list[Word]) -> list[Word]:
    """What is "on the right side of the plate" may lie on it or beside it. Not so of a table."""
    for at, (side, word, of) in enumerate(zip(words, words[1:], words[2:], strict=False)):
        if (word.text, of.text, of.role) != ("side", "of", Role.ON) or side.role not in _SIDES:
            continue
        anchor = Expression.of([*takewhile(lambda it: not it.role.is_link, words[at + 3 :])]).noun
        is_ground = any(shipped().is_a(anchor, kind) for kind in ("furniture", "building"))
        if anchor and not is_ground and of.span is not Span.GOAL:
            lead = takewhile(lambda it: it.text in ("on", "at", "to", "the"), reversed(words[:at]))
            link = slice(at - len([*lead]), at + 3)
            words[link] = [it._replace(role=_SIDES[side.role]) for it in words[link]]
    return words


def _with_names(words: list[Word], names: Collection[str]) -> list[Word]:
    stems = [stem(word.text) for word in words]
    for name in names:
        key = [stem(word) for word in split_words(name)]
        key = key[1:] if len(key) > 1 and key[0] in DETERMINERS else key
        for start in (at for at in range(len(words)) if stems[at : at + len(key)] == key):
            span = range(start, start + len(key))
            if any(words[at].role is Role.NOUN for at in span):
                for at in span:
                    words[at] = words[at]._replace(role=Role.NOUN)
    return words
