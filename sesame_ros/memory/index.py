"""What the memory needs of an engine. This plain form keeps nothing, and asks every view."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.engines.base import Engine, Scene
from sesame_ros.errors import SesameError
from sesame_ros.memory.keyframes import Features, Keyframe
from sesame_ros.runtime.progress import Progress

_KEPT_SCENES = 12
_OFFERED = -6.0  # a logit that finds nothing, but marks the view to take a correction from


@dataclass
class Candidate:
    """Something in one view that may be what is asked for."""

    box: np.ndarray  # (4,) x0, y0, x1, y1 as fractions of the frame
    logit: float


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return float(np.log(chance / (1 - chance)))


class Index:
    """Call it under `torch.inference_mode`, and `rest` after each search."""

    signature = ""  # features are reused only under the signature that made them
    least_hint, strong_hint = -1.0, -1.0  # logits: not worth a look; never passed over
    patience = math.inf  # looks at new places that may find nothing, before a search ends
    most_looks = math.inf  # views verified, after which no new place is taken up

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._scenes: dict[Keyframe, Scene] = {}
        self._verdicts: dict[tuple[Keyframe, str], tuple[float, list[Candidate]]] = {}

    def features(self, keyframe: Keyframe, progress: Progress) -> Features:
        """What is worth keeping of the work that needs no words."""
        return {}

    def hints(
        self, keyframes: Sequence[Keyframe], phrase: str, progress: Progress
    ) -> list[list[Candidate]]:
        """For each keyframe, its few likeliest boxes, best first. A logit only ranks them."""
        hints = []
        for count, keyframe in enumerate(keyframes, 1):
            progress.enter(f"view {count} of {len(keyframes)}")
            hints.append(self.verify(keyframe, phrase, Progress(check=progress.check))[1])
        return hints

    def verify(
        self, keyframe: Keyframe, phrase: str, progress: Progress
    ) -> tuple[float, list[Candidate]]:
        """The engine's own presence in one view, and what it finds, with calibrated logits."""
        if (keyframe, phrase) not in self._verdicts:
            progress.check()
            self._verdicts[keyframe, phrase] = self._see(self.scene(keyframe), phrase, progress)
        return self._verdicts[keyframe, phrase]

    def mask(self, keyframe: Keyframe, phrase: str, box: np.ndarray) -> np.ndarray:
        """Of the box that `verify` gave for this phrase."""
        masks = [each.mask for each in self.ask(self.scene(keyframe), phrase, Progress()).instances]
        if not masks:
            raise SesameError(f"the model no longer finds {phrase!r} where it just did")
        return min(masks, key=lambda mask: np.abs(box_of(mask) - box).sum())

    def ask(self, scene: Scene, phrase: str, progress: Progress) -> Answer:
        answer = self.engine.ask(scene, Query(phrase, bare=True), progress)
        if answer.outcome is Outcome.ERROR:
            raise SesameError(answer.error_msg, answer.error_code)
        return answer

    def scene(self, keyframe: Keyframe) -> Scene:
        known = self._scenes.pop(keyframe, None)
        self._scenes[keyframe] = known or self._restore(keyframe)
        if len(self._scenes) > _KEPT_SCENES:
            del self._scenes[next(iter(self._scenes))]
        return self._scenes[keyframe]

    def rest(self) -> None:
        self._scenes.clear()
        self._verdicts.clear()

    def _restore(self, keyframe: Keyframe) -> Scene:
        return self.engine.observe(keyframe.image)

    def _see(self, scene: Scene, phrase: str, progress: Progress) -> tuple[float, list[Candidate]]:
        answer = self.ask(scene, phrase, progress)
        in_doubt = answer.outcome is Outcome.UNCERTAIN
        presence = min(answer.presence, 0.5) if in_doubt else answer.presence
        masks = [each.mask for each in answer.instances if each.mask.any()]
        found = [Candidate(box_of(mask), logit(presence)) for mask in masks]
        offers = (each for each in answer.alternatives if each.mask.any())
        return presence, found or [Candidate(box_of(it.mask), _OFFERED + it.score) for it in offers]


def box_of(mask: np.ndarray) -> np.ndarray:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) / (mask.shape[::-1] * 2)


def index_for(engine: Engine) -> Index:
    return Index(engine)
