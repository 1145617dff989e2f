"""An untuned LMM as a part of a cascade: its yes/no score, and its words."""

from __future__ import annotations

from typing import Any

from sesame_ros.engines.cropping import padded_to_square
from sesame_ros.engines.parts import Speaker
from sesame_ros.engines.scene import Scene
from sesame_ros.models.lmm.generation import Generator, Prefix
from sesame_ros.models.lmm.hub_lmm import HubLmm
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.progress import Progress
from sesame_ros.runtime.quantize import BITS

MAX_TOKENS = 96


class Talker(Speaker):
    def __init__(self, lmm: HubLmm) -> None:
        self.lmm, self._generator = lmm, Generator(lmm)
        self._yes, self._no = (lmm.answer_ids([word])[0] for word in ("Yes", "No"))

    @classmethod
    def load(cls, preset: Any, options: Options, runtime: Runtime) -> Talker:
        return cls(HubLmm(preset.lmm, runtime, BITS[options.quantize]))

    def prefix(self, scene: Scene, progress: Progress) -> Prefix:
        def compute() -> Prefix:
            progress.enter("encode")
            image = padded_to_square(scene.image) if self.lmm.crops else scene.image
            return self._generator.prefix(self.lmm.image_prompt(image))

        return scene.once("talker", compute)

    def yes_logit(self, scene: Scene, question: str, progress: Progress) -> float:
        """The log-odds that the reply opens with "Yes" rather than "No"."""
        prefix = self.prefix(scene, progress)
        logits = self.lmm.logits(self._generator.read(prefix, [self.lmm.question_ids(question)]))[0]
        return float(logits[self._yes] - logits[self._no])

    def say(
        self, scene: Scene, question: str, progress: Progress, max_tokens: int = MAX_TOKENS
    ) -> str:
        prefix, ids = self.prefix(scene, progress), self.lmm.question_ids(question)
        progress.enter("say")
        replies = self._generator.generate(prefix, [ids], max_tokens, check=progress.check)
        return self.lmm.text(replies[0][0].ids)
