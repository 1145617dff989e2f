"""The cascade behind `small`: detectors propose, the matcher judges, SAM draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.base import Engine, Scene
from sesame_ros.engines.cascade.corrections import correct
from sesame_ros.engines.cascade.finder import Finder, Finding
from sesame_ros.engines.talker import Talker
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.command import Command, Kind
from sesame_ros.language.expression import Expression
from sesame_ros.language.speech import spoken, without_article
from sesame_ros.models.matcher.evidence import MAX_WORDS
from sesame_ros.models.sam.model import Sam, SamImage
from sesame_ros.models.sam.tensorrt import accelerate
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress


def existence_question(expression: str) -> str:
    return f"Is there a {without_article(expression)} in the image? Answer yes or no."


class CascadeEngine(Engine):
    def __init__(
        self,
        name: str,
        runtime: Runtime,
        finder: Finder,
        sam: Sam,
        talker: Talker | None = None,
        blend: Sequence[float] = (1.0, 0.0, 0.0),
    ) -> None:
        """`blend` weighs the matcher's logit, the talker's yes/no logit, and 1."""
        super().__init__(name, runtime)
        self.finder, self.sam, self.talker, self._blend = finder, sam, talker, blend

    def tune(self, options: Options) -> None:
        super().tune(options)
        if options.sam_backend == "tensorrt":
            accelerate(self.sam)

    def encoders(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        parts, box = self.finder.encoders, torch.tensor([[0.2, 0.2, 0.8, 0.8]])
        return {
            "detector": lambda: parts.detector(image),
            "open_detector": lambda: parts.open_detector(image),
            "crop": lambda: parts.appearance.embed_crops(image, box),
            "sam": lambda: self.sam.encode(image),
        }

    def forget_phrases(self) -> None:
        self.finder.encoders.open_text.known.clear()
        self.finder.encoders.appearance_text.known.clear()

    def _encode(self, scene: Scene, progress: Progress) -> None:
        self.finder.find(scene, Expression.parse("object"), progress)  # the most prominent regions
        if self.talker:
            self.talker.prefix(scene, progress)
        self._sam_image(scene, progress)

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
        expression = Expression.parse(thing)
        self.finder.frame(scene, progress)
        progress.enter("see")
        finding = self.finder.find(scene, expression, progress)
        if self.talker:
            said = self.talker.yes_logit(scene, existence_question(thing), progress)
            finding.logit = float(np.dot(self._blend, [finding.logit, said, 1]))
        answer = Answer(
            self.thresholds.outcome(finding.presence), finding.presence, expression=thing
        )
        if len(expression.words) > MAX_WORDS:
            answer.warnings.append(f"only the first {MAX_WORDS} words of the expression were used")
        if answer.outcome is not Outcome.ABSENT:
            self._add_instances(scene, answer, finding, progress)
        if finding.presence < 0.5:
            self._add_alternative(scene, answer, finding, progress)
        answer.reply = spoken(answer)
        return answer

    def _add_instances(
        self, scene: Scene, answer: Answer, finding: Finding, progress: Progress
    ) -> None:
        matches = finding.matches()[: None if answer.outcome is Outcome.FOUND else 1]
        for index in matches:
            mask = self._mask(scene, finding.regions[index], progress)
            # Two detectors can box one object differently.
            if mask.any() and not any(_same_object(mask, each.mask) for each in answer.instances):
                relative = min(float(finding.fit[index] / finding.fit[matches[0]]), 1.0)
                answer.instances.append(
                    Instance(answer.expression, finding.presence * relative, mask)
                )
        answer.instances.sort(key=lambda instance: -instance.score)
        if not answer.instances:
            answer.outcome = Outcome.UNCERTAIN
        elif len(answer.instances) > 1 and not finding.expression.is_plural:
            answer.outcome = Outcome.AMBIGUOUS

    def _add_alternative(
        self, scene: Scene, answer: Answer, finding: Finding, progress: Progress
    ) -> None:
        progress.enter("say")
        correction = correct(self.finder, scene, finding, self.thresholds.suggest_above, progress)
        if correction and (mask := self._mask(scene, correction.region, progress)).any():
            answer.alternatives = [Instance(correction.phrase, correction.presence, mask)]
        noun = finding.expression.noun
        if answer.outcome is Outcome.ABSENT and not self.finder.knows(finding.expression):
            # Having seen one shows that it knows the word, so the denial is about the rest.
            plain = self.finder.find(scene, Expression.parse(noun), progress)
            if plain.presence < self.thresholds.found_above:
                answer.outcome = Outcome.UNCERTAIN
                answer.warnings.append(f"{noun!r} was not found, but is not a trained class")

    def _sam_image(self, scene: Scene, progress: Progress) -> SamImage:
        progress.enter("segment")
        return scene.once("sam", lambda: self.sam.encode(scene.image))

    def _mask(self, scene: Scene, region: int, progress: Progress) -> np.ndarray:
        image = self._sam_image(scene, progress)
        box = self.finder.frame(scene, progress).boxes[region]

        def decode() -> torch.Tensor:
            return self.sam.decode(image, self.sam.box_prompts(image, box[None]))

        return self.sam.to_mask(image, scene.once(f"mask {region}", decode))


def _same_object(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.count_nonzero(one & other) > 0.5 * min(one.sum(), other.sum()))
