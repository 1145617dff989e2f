"""What is said, as a Request. First requests, follow-ups and searches all come here."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from sesame_ros.answer import Query
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.expression import Expression
from sesame_ros.language.mending import accounted_for, mended
from sesame_ros.language.needs import need_in, riddle_in
from sesame_ros.language.referents import Unparsed, referent_of, relation_of, with_noun
from sesame_ros.language.request import Referent, Relation, Request
from sesame_ros.language.tagger import MAX_WORDS, Tagger, shipped_tagger, tag_phrase, tag_utterance
from sesame_ros.language.tags import Act, Role, Span, Word
from sesame_ros.language.text import DETERMINERS, joined, split_words, tidy

MAX_THINGS = 6
_HANGING = DETERMINERS | {"and", "or", "is"}
_POINTING = "that", "this", "one", ",", "."
_ABOUT_A_THING = Act.FIND, Act.IS_THERE, Act.HOW_MANY, Act.WHERE, Act.WHAT_COLOUR, Act.WHETHER


def parse(query: Query | str, names: Collection[str] = (), tagger: Tagger | None = None) -> Request:
    """`names` are taught ones, such as "Anna's mug", which are each one noun whatever they say."""
    query = Query(query) if isinstance(query, str) else query
    text, said = tidy(query.text), split_words(query.text)
    if query.bare:
        return _bare(text, mended(tag_phrase(said), names))
    if not any(word.isalnum() for word in said):
        return Request(Act.NOTHING, text)
    if len(said) > MAX_WORDS:
        return Request(Act.QUESTION, text, unparsed=f"more than {MAX_WORDS} words at once")
    act, words = tag_utterance(said, tagger := tagger or shipped_tagger())
    if {word.span for word in words if word.text not in _POINTING} == {Span.AGREE}:
        return Request(Act.YES, text)  # "sure, that one"
    if act is Act.NEED:
        return Request(act, text, need=need_in(words))
    if act is Act.FIND and (riddle := riddle_in(words)):
        return Request(Act.NEED, text, need=riddle)
    words = accounted_for(words, tagger.plain, act in _ABOUT_A_THING)
    try:
        if act is None:
            raise Unparsed(joined(said))
        return _request(act, text, mended(words, names))
    except Unparsed as error:
        return Request(Act.FIND, text, unparsed=f'"{error}"')


def _bare(text: str, words: list[Word]) -> Request:
    """It is known to be a referring expression, so a model gets whatever does not parse."""
    kept = [word for word in words if word.role is not Role.UNSEEN]
    try:
        referent = referent_of(_spoken(kept)) if kept else None
    except Unparsed:
        referent = None
    if referent and referent.noun:
        return Request(Act.FIND, text, (referent,), unchecked=_unchecked(words))
    return whole_phrase(text)


def whole_phrase(text: str) -> Request:
    """With every word left to the model."""
    if not (looks := Expression.parse(text)).words:
        raise SesameError("the query is empty: it holds no word", ErrorCode.BAD_QUERY)
    words = tuple(tag_phrase(split_words(text) or looks.words))
    return Request(Act.FIND, text, (Referent(words, looks, looks.is_plural),))


def _request(act: Act, text: str, words: list[Word]) -> Request:
    def of(span: Span) -> list[Word]:
        return [word for word in words if word.span is span and word.role is not Role.UNSEEN]

    answers = [word.span for word in words if word.span in (Span.AGREE, Span.REJECT)]
    rejects = answers[-1:] == [Span.REJECT]
    request = Request(act, text, rejects=rejects or act is Act.NO)
    phrases = _phrases(words)
    if act not in (*_ABOUT_A_THING, Act.WHAT) and not (act is Act.QUESTION and phrases):
        return request
    nouns = [Expression.of(it).named for it in (*(p for _, p in phrases), of(Span.WITHDRAWN))]
    noun = next(filter(None, nouns), "")

    def referent(phrase: Sequence[Word]) -> Referent:
        """ "the red mug, no, the blue one" takes its noun from the rest of the sentence."""
        if not any(word.role is not Role.PLAIN for word in phrase):
            raise Unparsed(joined(word.text for word in words))
        own = referent_of(spoken := _spoken(phrase))
        return own if own.noun or own.is_spot or not noun else with_noun(spoken, noun)

    wanted = tuple(dict.fromkeys(referent(it) for span, it in phrases if span is Span.THING))
    if not wanted and rejects:  # "no, that is the wall"
        return replace(request, act=Act.NO)
    if not wanted and act is not Act.WHAT:
        raise Unparsed(joined(word.text for word in words))
    if len(wanted) > MAX_THINGS:
        cause = f"the query asks for {len(wanted)} things; the limit is {MAX_THINGS}"
        raise SesameError(cause, ErrorCode.BAD_QUERY)
    supposed = [word for word in words if word.span in (Span.IF, Span.UNLESS)]
    condition = [word for word in supposed if word.role is not Role.UNSEEN]
    if supposed and not condition:  # "if it is raining"
        return replace(request, act=Act.QUESTION)
    goal, claim = of(Span.GOAL), of(Span.CLAIM)
    if act is Act.WHETHER and not claim:
        return replace(request, act=Act.QUESTION, wanted=wanted)
    resumed = [word._replace(span=Span.RESUME) for word in claim[:1]] + claim[1:]
    has_goal = any(word.role is Role.NOUN for word in goal)
    return replace(
        request,
        wanted=wanted,
        instead=next((referent(it) for span, it in phrases if span is Span.INSTEAD), None),
        condition=referent(condition) if condition else None,
        is_unless=bool(of(Span.UNLESS)),
        destination=_destination(goal) if has_goal else None,
        grip=Expression.of(of(Span.GRIP)).named,
        claim=referent_of((*wanted[0].words, *resumed)) if claim and wanted else None,
        unchecked=_unchecked([word for word in words if word.span is not Span.GOAL]),
    )


def _phrases(words: list[Word]) -> list[tuple[Span, list[Word]]]:
    """Each thing's words, after the span of its first. It may have gaps: "the uh mug"."""
    phrases: list[tuple[Span, list[Word]]] = []
    for word in words:
        opens = word.span in (Span.THING, Span.INSTEAD)
        is_open = bool(phrases) and all(it.role is Role.PLAIN for it in phrases[-1][1])
        if (opens and not is_open) or (word.span is Span.MORE and not phrases):
            phrases.append((Span.INSTEAD if word.span is Span.INSTEAD else Span.THING, []))
        if word.span in (Span.THING, Span.INSTEAD, Span.MORE, Span.RESUME) and phrases:
            phrase, is_owner = phrases[-1][1], word.role is Role.UNSEEN and word.text == "s"
            phrase += [Word("the")] * is_owner if word.role is Role.UNSEEN else [word]
    return phrases


def _destination(words: list[Word]) -> Relation:
    """From its last link: "in an empty spot on the desk" is "on the desk"."""
    links = [at for at, word in enumerate(words) if word.role.is_link]
    noun = next(at for at, word in enumerate(words) if word.role is Role.NOUN)
    start = max((at for at in links if at < noun and at - 1 not in links), default=0)
    return relation_of(_spoken(words[start:]))


def _spoken(words: Sequence[Word]) -> tuple[Word, ...]:
    """As the robot would say them: "my mug" is "the mug", and no article is left hanging."""
    kept: list[Word] = []
    for word in words:
        is_article = word.role is Role.PLAIN and word.text in DETERMINERS
        if is_article and kept and kept[-1].text == "the":
            continue
        if is_article and word.text in ("my", "our", "your") and not kept:
            word = word._replace(text="the")
        if word.text not in "(),.?":
            kept.append(word._replace(span=Span.MORE) if word.span is not Span.RESUME else word)
    while len(kept) > 1 and kept[-1].role in (Role.PLAIN, Role.AND) and kept[-1].text in _HANGING:
        kept.pop()
    return tuple(kept)


def _unchecked(words: Sequence[Word]) -> tuple[str, ...]:
    said = [word for word in words if word.span not in (Span.OTHER, Span.WITHDRAWN)]
    runs = groupby(said, lambda word: word.role is Role.UNSEEN)
    return tuple(joined(word.text for word in run) for is_unseen, run in runs if is_unseen)
