"""The cascade behind `small`, from top to bottom: see, say, segment."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.engines.parts import Box, Drawer, Grounder, IndexedParts, Seen, Speaker
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.several import settle
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.command import Command, Kind
from sesame_ros.language.expression import Expression
from sesame_ros.language.speech import spoken, without_article
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.masks import mask_containment

MAX_OFFERS_CHECKED = 5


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

    def _answer(self, scene: Scene, query: Query, command: Command, progress: Progress) -> Answer:
        if query.raw and command.kind is Kind.FIND:
            return self._find(scene, query.text, progress)
        if command.expression:
            answer = self._find(scene, command.expression, progress)
            if command.kind is Kind.CONDITIONAL and answer.presence < 0.5:
                return self._find(scene, command.fallback, progress)
            return answer
        if not self.talker:
            raise SesameError(
                f"the model {self.name} finds things, and cannot answer {command.text!r}: name the "
                "thing to find, or use a model with an LMM, such as small-lmm or sesame-small",
                ErrorCode.BAD_QUERY,
            )
        return Answer(Outcome.REPLY, reply=self.talker.say(scene, command.text, progress))

    def _find(self, scene: Scene, thing: str, progress: Progress) -> Answer:
        self.grounder.prepare(scene, progress)
        progress.enter("see")
        seen = self._see(scene, thing, progress)
        alternatives = self._say(scene, thing, progress) if seen.presence < 0.5 else []
        answer = self._segment(scene, thing, seen, progress)
        answer.alternatives = alternatives
        answer.reply = spoken(answer)
        return answer

    def _see(self, scene: Scene, thing: str, progress: Progress) -> Seen:
        """Is it there, and where?"""
        expression = Expression.parse(thing)
        seen = self.grounder.see(scene, expression, progress)
        if self.talker:
            said = self.talker.yes_logit(scene, existence_question(thing), progress)
            chance = min(max(seen.presence, 1e-6), 1 - 1e-6)
            logit = float(np.dot(self._blend, [math.log(chance / (1 - chance)), said, 1]))
            seen.presence = (1 + math.tanh(logit / 2)) / 2
        return seen

    def _say(self, scene: Scene, thing: str, progress: Progress) -> list[Instance]:
        """What is there instead. A phrase is offered only if asking for it finds that object."""
        progress.enter("say")
        offers = self.grounder.offers(scene, Expression.parse(thing), progress)
        for offer in islice(offers, MAX_OFFERS_CHECKED):
            seen = self._see(scene, offer.phrase, progress)
            if seen.presence >= max(self.thresholds.found_above, self.thresholds.suggest_above):
                answer = self._segment(scene, offer.phrase, seen, progress)
                is_one = answer.outcome is Outcome.FOUND and len(answer.instances) == 1
                if is_one and _same_object(answer.instances[0].mask, self._mask(scene, offer.box)):
                    return answer.instances
        return []

    def _segment(self, scene: Scene, thing: str, seen: Seen, progress: Progress) -> Answer:
        """Decide the outcome, and draw a mask for each object that fits."""
        outcome = Outcome.UNCERTAIN if seen.doubt else self.thresholds.outcome(seen.presence)
        answer = Answer(outcome, seen.presence, expression=thing)
        answer.warnings += filter(None, [seen.doubt])
        if seen.presence < self.thresholds.absent_below:
            return answer
        for match in seen.matches[: None if outcome is Outcome.FOUND else 1]:
            progress.enter("segment")
            mask = self._mask(scene, match.box)
            # Two detectors can box one object differently.
            if mask.any() and not any(_same_object(mask, each.mask) for each in answer.instances):
                answer.instances.append(Instance(thing, seen.presence * match.score, mask))
        answer.instances.sort(key=lambda instance: -instance.score)
        if not answer.instances:
            answer.outcome = Outcome.UNCERTAIN
        settle(answer)
        return answer

    def _mask(self, scene: Scene, box: Box) -> np.ndarray:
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
        scene.once("sam", lambda: self.drawer.encode(scene.image))

    def tune(self, options: Options) -> None:
        """Each part was given the options when it was loaded."""

    def indexed_parts(self) -> IndexedParts | None:
        index = self.grounder.index()
        return IndexedParts(index, self.grounder, self.drawer) if index else None

    def encoders(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        return {**self.grounder.networks(image), "sam": lambda: self.drawer.encode(image)}

    def forget_phrases(self) -> None:
        self.grounder.forget_phrases()


def _same_object(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(mask_containment(one, other) > 0.5)
