"""An engine that only answers whole phrases, such as SESAME, as a Finder."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

import numpy as np

from sesame_ros.answer import Answer, Outcome
from sesame_ros.engines.scene import Scene
from sesame_ros.language.expression import Expression
from sesame_ros.language.text import plural_of
from sesame_ros.reasoning.things import Finder, Found, Thing

_SURELY_LISTED = 3  # asked for each side and the middle, any such model gives this many


class AskingFinder(Finder):
    reads_places = True

    def __init__(self, scene: Scene, ask: Callable[[str], Answer]) -> None:
        self._scene, self._ask = scene, ask
        self._last_denial: Answer | None = None

    def find(self, words: Expression, every: bool = False) -> Found:
        if every and words.thing:
            words = words.replace(words.naming, plural_of(words.thing))
        answer = self._ask(re.sub(r" (?=s\b)", "'", str(words)))
        self._last_denial = answer if answer.presence < 0.5 else self._last_denial
        things = [Thing.of(each, self._scene.depth) for each in answer.instances]
        # The model has already left out those that it doubts.
        shares = {thing: 0.9 if index else 1.0 for index, thing in enumerate(things)}
        is_unsure = answer.outcome in (Outcome.UNCERTAIN, Outcome.REPLY)
        doubt = "; ".join(answer.warnings) if is_unsure else ""
        return Found(answer.presence, shares, doubt, is_complete=len(things) < _SURELY_LISTED)

    def offers(self, denied: Expression) -> Iterable[tuple[str, Thing]]:
        offered = self._last_denial.alternatives if self._last_denial else []
        return [(each.label, Thing.of(each, self._scene.depth)) for each in offered]

    def pixels(self, thing: Thing) -> np.ndarray:
        return self._scene.image
