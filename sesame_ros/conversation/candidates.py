"""The things that were put to the person, as a Finder: "the left one" is the leftmost of those."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sesame_ros.language.expression import COLOUR_OF, Expression
from sesame_ros.language.tags import Role
from sesame_ros.reasoning.things import Finder, Found, Thing
from sesame_ros.vision.colours import colour_shares

_HAS_COLOUR = 0.3  # share of a mask's pixels


class Candidates(Finder):
    """`model` finds any other noun, and judges looks. None once the view has changed."""

    all_count = True

    def __init__(
        self, noun: str, things: Sequence[Thing], image: np.ndarray, model: Finder | None
    ) -> None:
        self._noun, self._things, self._image, self._model = noun, things, image, model

    def find(self, words: Expression, every: bool = False) -> Found:

        is_theirs = Expression.parse(words.named).key == Expression.parse(self._noun).key
        fitting = self._by_colour(words) if is_theirs else []
        if fitting:
            return Found(max(it.instance.score for it in fitting), dict.fromkeys(fitting, 1.0))
        if not self._model:
            return Found(0.5, doubt="the view has changed")
        found = self._model.find(words, every)
        if not is_theirs:
            return found
        shares = {thing: found.share_of(thing) for thing in self._things}
        best = max(shares.values())
        kept = {thing: share / best for thing, share in shares.items() if share}
        return Found(found.presence * best, kept, found.doubt)

    def _by_colour(self, words: Expression) -> list[Thing]:
        """As their descriptions were made. None if the words say more than a colour."""
        said = (
            COLOUR_OF.get(word)
            for word, role in zip(words.words, words.roles, strict=True)
            if role not in (Role.PLAIN, Role.NOUN)
        )
        fitting, colours = list(self._things), list(said)
        for colour in colours:
            shares = [colour_shares(self._image, it.mask).get(colour or "", 0) for it in fitting]
            enough = max(_HAS_COLOUR / len(colours), max(shares, default=0) / 2)
            fitting = [it for it, share in zip(fitting, shares, strict=True) if share >= enough]
        return fitting

    def pixels(self, thing: Thing) -> np.ndarray:
        return self._image
