"""The cascade behind `small`: a grounder sees, a drawer segments, and the evaluator reasons."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.engines.parts import Box, Drawer, Grounder, IndexedParts, Seen, Speaker
from sesame_ros.engines.scene import Scene
from sesame_ros.language.expression import Expression
from sesame_ros.language.parser import whole_phrase
from sesame_ros.language.request import Request
from sesame_ros.language.speech import CANNOT_TELL, without_article
from sesame_ros.language.tags import Act
from sesame_ros.models.needs.advisor import Advisor
from sesame_ros.options import Options
from sesame_ros.reasoning.answers import Answerer
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.reasoning.things import Finder, Found, Thing
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress

_WHOLE = 0, 0, 1, 1


def existence_question(expression: str) -> str:
    return f"Is there a {without_article(expression)} in the image? Answer yes or no."


class CascadeEngine(Engine):
    def __init__(
        self,
        name: str,
        runtime: Runtime,
        grounder: Grounder,
        drawer: Drawer,
        talker: Speaker | None = None,
        blend: Sequence[float] = (1.0, 0.0, 0.0),
    ) -> None:
        """`blend` weighs the grounder's logit, the talker's yes/no logit, and 1."""
        super().__init__(name, runtime)
        self.grounder, self.drawer, self.talker, self._blend = grounder, drawer, talker, blend

    def finder(self, scene: Scene, query: Query, progress: Progress) -> Finder:
        return _CascadeFinder(self, scene, progress)

    def taught_names(self) -> Collection[str]:
        return self.grounder.taught_names()

    def what_serves(self, need: str, progress: Progress, scene: Scene | None = None) -> list[str]:
        seen = self.talker.what_serves(scene, need, progress) if self.talker and scene else None
        return seen or self._advisor.names(need, progress.check)

    @cached_property
    def _advisor(self) -> Advisor:
        return Advisor(self.runtime.device)

    def _answer(self, scene: Scene, query: Query, request: Request, progress: Progress) -> Answer:
        if request.act is Act.FIND:  # a raw one
            evaluator = Evaluator(self.finder(scene, query, progress), self.thresholds)
            return Answerer(evaluator).request(whole_phrase(request.text))
        reply = self.talker.say(scene, request.text, progress) if self.talker else CANNOT_TELL
        return Answer(Outcome.REPLY, reply=reply)

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        self.grounder.prepare(scene, progress)
        progress.enter("see")
        seen = self.grounder.see(scene, expression, progress)
        if self.talker:
            question = existence_question(str(expression))
            said = self.talker.yes_logit(scene, question, progress) if self._blend[1] else 0.0
            chance = min(max(seen.presence, 1e-6), 1 - 1e-6)
            logit = float(np.dot(self._blend, [math.log(chance / (1 - chance)), said, 1]))
            seen.presence = (1 + math.tanh(logit / 2)) / 2
        return seen

    def mask(self, scene: Scene, box: Box) -> np.ndarray:
        height, width = scene.image.shape[:2]
        encoded = scene.once("sam", lambda: self.drawer.encode(scene.image))
        bits = scene.once(f"mask {[*box]}", lambda: np.packbits(self.drawer.draw(encoded, box)))
        return np.unpackbits(bits, count=height * width).view(bool).reshape(height, width)

    def _encode(self, scene: Scene, progress: Progress) -> None:
        self.grounder.prepare(scene, progress)
        self.grounder.see(scene, Expression.parse("object"), progress)  # the most prominent regions
        if self.talker:
            self.talker.prefix(scene, progress)
        progress.enter("segment")
        self.mask(scene, _WHOLE)

    def tune(self, options: Options) -> None:
        """Each part was given the options when it was loaded."""

    def indexed_parts(self) -> IndexedParts | None:
        index = self.grounder.index()
        return IndexedParts(index, self.grounder, self.drawer) if index else None

    def encoders(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        return {
            **self.grounder.networks(image),
            "sam": lambda: self.drawer.draw(self.drawer.encode(image), _WHOLE),
        }

    def forget_phrases(self) -> None:
        super().forget_phrases()
        self.grounder.forget_phrases()


class _CascadeFinder(Finder):
    """Things are boxes until a word needs their masks."""

    def __init__(self, engine: CascadeEngine, scene: Scene, progress: Progress) -> None:
        self._engine, self._grounder = engine, engine.grounder
        self._scene, self._progress = scene, progress
        self._size = scene.image.shape[1], scene.image.shape[0]
        self._things: dict[tuple[float, ...], Thing] = {}

    def find(self, words: Expression, every: bool = False) -> Found:
        return self._found(self._engine.see(self._scene, words, self._progress))

    def find_part(self, words: Expression, whole: Thing, whole_noun: str) -> Found:
        return self.find_within(words, whole.box)

    def find_within(self, words: Expression, box: np.ndarray) -> Found:
        within = (box / (self._size * 2)).tolist()
        return self._found(self._grounder.see_part(self._scene, words, within, self._progress))

    def in_box(self, box: np.ndarray) -> Thing:
        return self._thing((box / (self._size * 2)).tolist())

    def offers(self, denied: Expression) -> Iterable[tuple[str, Thing]]:
        self._progress.enter("say")
        offers = self._grounder.offers(self._scene, denied, self._progress)
        return ((offer.phrase, self._thing(offer.box)) for offer in offers)

    def names(self) -> Sequence[tuple[str, Thing]]:
        guesses = self._grounder.names(self._scene, self._progress)
        return [(guess.phrase, self._thing(guess.box)) for guess in guesses]

    def pixels(self, thing: Thing) -> np.ndarray:
        return self._scene.image

    def _found(self, seen: Seen) -> Found:
        shares = {self._thing(match.box): match.score for match in seen.matches}
        return Found(seen.presence, shares, seen.doubt, seen.rightness)

    def _thing(self, box: Box) -> Thing:
        def draw() -> Instance:
            self._progress.enter("segment")
            return Instance("", 0.0, self._engine.mask(self._scene, box))

        thing = Thing(np.multiply(box, self._size * 2), self._size, draw, self._scene.depth)
        return self._things.setdefault(tuple(box), thing)
