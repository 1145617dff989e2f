"""Searching by a grounder's own index: it shortlists boxes, and the grounder judges a few."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from sesame_ros.engines.base import Engine
from sesame_ros.engines.parts import Features, Hint, IndexedParts
from sesame_ros.engines.scene import Scene
from sesame_ros.language.expression import Expression
from sesame_ros.memory.index import Index, logit
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.places import box_containment
from sesame_ros.runtime.progress import Progress

_ELSEWHERE = 0.1  # the chance for a hint, when the engine prefers another box
_LIKE_IT = -3.0  # a hint's logit, below which the speaker cannot have meant it


def index_for(engine: Engine) -> Index:
    parts = engine.indexed_parts()
    return Shortlist(engine, parts) if parts else Index(engine)


class Shortlist(Index):
    most_hints, patience = 8, 3

    def __init__(self, engine: Engine, parts: IndexedParts) -> None:
        super().__init__(engine)
        self._index, self._grounder, self._drawer = parts.index, parts.grounder, parts.drawer
        self.least_hint, self.strong_hint = parts.index.least_hint, parts.index.strong_hint
        self.signature = f"cascade 1; {engine.name}; {parts.index.signature}"

    def features(self, keyframe: Keyframe, progress: Progress) -> Features:
        return self._index.features(Scene(keyframe.image), progress)

    def hints(
        self, keyframes: Sequence[Keyframe], phrase: str, progress: Progress
    ) -> list[list[Hint]]:
        progress.enter("shortlist")
        views = [each.features or {} for each in keyframes]
        return self._index.hints(views, Expression.parse(phrase))

    def verify(self, keyframe: Keyframe, phrase: str, hint: Hint, progress: Progress) -> Hint:
        progress.check()
        scene = self._focused(keyframe, phrase, hint)
        seen = self._grounder.see(scene, Expression.parse(phrase), progress)
        presence = min(seen.presence, 0.5) if seen.doubt else seen.presence
        for match in seen.matches:
            if box_containment(box := np.array(match.box), hint.box) > 0.5:
                return Hint(box, logit(presence * match.score))
        return Hint(hint.box, logit(min(presence, _ELSEWHERE) if seen.matches else presence))

    def offers(
        self, keyframe: Keyframe, phrase: str, hint: Hint, progress: Progress
    ) -> Iterable[str]:
        if hint.logit < _LIKE_IT:
            return ()
        scene = self._focused(keyframe, "", hint)
        offers = self._grounder.offers(scene, Expression.parse(phrase), progress)
        return (each.phrase for each in offers)

    def mask(self, keyframe: Keyframe, phrase: str, box: np.ndarray) -> np.ndarray:
        scene = self.scene(keyframe)  # the drawer's features would not fit in a keyframe
        encoded = scene.once("sam", lambda: self._drawer.encode(scene.image))
        return self._drawer.draw(encoded, box.tolist())

    def _focused(self, keyframe: Keyframe, phrase: str, hint: Hint) -> Scene:
        scene, kept = self.scene(keyframe), keyframe.features or {}
        return self._index.focused(scene, kept, Expression.parse(phrase), hint)
