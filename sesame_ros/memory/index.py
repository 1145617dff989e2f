"""What the memory needs of an engine. This plain form keeps nothing, and asks every view."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.engines.parts import Features, Hint
from sesame_ros.engines.scene import Scene
from sesame_ros.errors import SesameError
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.runtime.progress import Progress

_KEPT_SCENES = 12
_OFFERED = -6.0  # a logit that finds nothing, but marks the place to take a correction from


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return float(np.log(chance / (1 - chance)))


class Index:
    """Call it under `torch.inference_mode`, and `rest` after each search."""

    signature = ""  # features are reused only under the signature that made them
    least_hint, strong_hint = -1.0, -1.0  # logits: not worth a look; never passed over
    most_hints = math.inf  # of one view
    patience = math.inf  # places that may turn out wrong, before weak hints are given up

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._scenes: dict[Keyframe, Scene] = {}

    def features(self, keyframe: Keyframe, progress: Progress) -> Features:
        """What is worth keeping of the work that needs no words."""
        return {}

    def hints(
        self, keyframes: Sequence[Keyframe], phrase: str, progress: Progress
    ) -> list[list[Hint]]:
        """For each keyframe, its likeliest boxes, best first. A logit need only rank them."""
        hints = []
        for count, keyframe in enumerate(keyframes, 1):
            progress.enter(f"view {count} of {len(keyframes)}")
            answer = self._ask(keyframe, phrase, Progress(check=progress.check))
            in_doubt = answer.outcome is Outcome.UNCERTAIN
            sure = logit(min(answer.presence, 0.5) if in_doubt else answer.presence)
            listed = [(each.mask, sure) for each in answer.instances]
            listed = listed or [(it.mask, _OFFERED + it.score) for it in answer.alternatives]
            hints.append([Hint(_box_of(mask), it) for mask, it in listed if mask.any()])
        return hints

    def verify(self, keyframe: Keyframe, phrase: str, hint: Hint, progress: Progress) -> Hint:
        """The engine's verdict on one of that view's hints, with a calibrated logit."""
        return hint

    def offers(
        self, keyframe: Keyframe, phrase: str, hint: Hint, progress: Progress
    ) -> Iterable[str]:
        """What to call the object of a hint that was denied."""
        return [each.label for each in self._ask(keyframe, phrase, progress).alternatives]

    def mask(self, keyframe: Keyframe, phrase: str, box: np.ndarray) -> np.ndarray:
        """Of the box that `verify` gave for this phrase."""
        found = self._ask(keyframe, phrase, Progress()).instances
        if not (masks := [each.mask for each in found if each.mask.any()]):
            raise SesameError(f"the model no longer finds {phrase!r} where it just did")
        return min(masks, key=lambda mask: np.abs(_box_of(mask) - box).sum())

    def rest(self) -> None:
        self._scenes.clear()

    def _ask(self, keyframe: Keyframe, phrase: str, progress: Progress) -> Answer:
        answer = self.engine.ask(self.scene(keyframe), Query(phrase, bare=True), progress)
        if answer.outcome is Outcome.ERROR:
            raise SesameError(answer.error_msg, answer.error_code)
        return answer

    def scene(self, keyframe: Keyframe) -> Scene:
        """Never by `Engine.observe`, whose last scene is the live camera's."""
        known = self._scenes.pop(keyframe, None)
        self._scenes[keyframe] = known or Scene(keyframe.image)
        if len(self._scenes) > _KEPT_SCENES:
            del self._scenes[next(iter(self._scenes))]
        return self._scenes[keyframe]


def _box_of(mask: np.ndarray) -> np.ndarray:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) / (mask.shape[::-1] * 2)
