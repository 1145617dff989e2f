"""What the tagger says of an utterance, and of each word. The numbers are part of its weights."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Act(IntEnum):
    FIND = 0
    NOTHING = 1  # "thanks", "turn left"
    REFUSAL = 2  # "never mind", "don't bring me the cup"
    YES = 3
    NO = 4
    ANY = 5  # "it doesn't matter which"
    WHY = 6
    NEED = 7  # "something to drink from", "I'm thirsty"
    IS_THERE = 8
    HOW_MANY = 9
    WHERE = 10
    WHAT_COLOUR = 11
    WHETHER = 12  # "is the door open?"
    WHAT = 13  # "what do you see?", "what is on the table?"
    QUESTION = 14  # any other: only a language model can answer it


class Span(IntEnum):
    """The part of the request that a word belongs to."""

    OTHER = 0  # none: the verb, a courtesy, a hesitation
    THING = 1  # the first word of a thing to look for
    INSTEAD = 2  # the first word of what will do in its place
    MORE = 3  # a later word of either
    WITHDRAWN = 4  # named, but not wanted: "[the red mug], no, the blue one"
    GOAL = 5  # where the thing is to go
    RESUME = 6  # as MORE, and back to the head noun: "the man on the bench [wearing] red"
    IF = 7
    UNLESS = 8
    CLAIM = 9  # what is asked of it: "is the door [open]?"
    GRIP = 10  # "by [the handle]"
    NEED = 11
    AGREE = 12
    REJECT = 13


class Role(IntEnum):
    """What a word says about a thing."""

    PLAIN = 0  # nothing: "the", "that is"
    NOUN = 1
    LOOK = 2  # for a model to judge: "red", "open", "sitting"
    ONE = 3  # stands for a noun: "the left [one]"
    IT = 4
    ANOTHER = 5
    COUNT = 6
    ORDINAL = 7
    NOT = 8
    AND = 9
    OWNS = 10  # "the jar['s] lid"
    UNSEEN = 11  # no picture shows it: "Anna's", "from the garage"
    SPOT = 12  # "an [empty spot] on the desk"
    # Its place among others of its kind.
    LEFT = 13
    RIGHT = 14
    TOP = 15
    BOTTOM = 16
    MIDDLE = 17
    FRONT = 18
    BACK = 19
    BIG = 20
    SMALL = 21
    TALL = 22
    SHORT = 23
    # Its link to another thing.
    ON = 24
    IN = 25
    AT = 26  # "from the shelf": on it or in it
    UNDER = 27
    ABOVE = 28
    NEAR = 29
    LEFT_OF = 30
    RIGHT_OF = 31
    IN_FRONT_OF = 32
    BEHIND = 33
    BETWEEN = 34
    NEAREST = 35
    FARTHEST = 36
    OF = 37  # it is a part of that
    WITH = 38  # any that geometry cannot settle: "wearing", "holding"

    @property
    def is_place(self) -> bool:
        return Role.LEFT <= self <= Role.SHORT

    @property
    def is_link(self) -> bool:
        return self >= Role.ON


class Word(NamedTuple):
    text: str
    role: Role = Role.PLAIN
    span: Span = Span.MORE
