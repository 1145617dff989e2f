"""Showing the whole frame to an LMM whose own pipeline takes only the centre square.

That square, which the 7B release was trained on, is 56% of a 16:9 frame.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sesame_ros.answer import Answer, Outcome
from sesame_ros.engines.scene import Feature, Scene
from sesame_ros.language.speech import Voice

_BAR_COLOUR = (123, 117, 104)  # CLIP's mean, which LLaVA-1.5 was trained to ignore


class WholeFrame(Scene):
    """A scene whose LMM is shown all of the frame. It shares every other feature."""

    @classmethod
    def of(cls, scene: Scene) -> WholeFrame:
        return cls(**vars(scene))

    def once(self, name: str, compute: Callable[[], Feature]) -> Feature:
        return super().once("whole prefix" if name == "prefix" else name, compute)


def centre_square(image: np.ndarray) -> np.ndarray:
    side = min(image.shape[:2])
    top, left = ((length - side) // 2 for length in image.shape[:2])
    return image[top : top + side, left : left + side]


def padded_to_square(image: np.ndarray) -> np.ndarray:
    side = max(image.shape[:2])
    top, left = ((side - length) // 2 for length in image.shape[:2])
    square = np.full((side, side, 3), _BAR_COLOUR, np.uint8)
    square[top : top + image.shape[0], left : left + image.shape[1]] = image
    return square


def denies(answer: Answer) -> bool:
    return answer.outcome is not Outcome.REPLY and answer.presence < 0.5


def reconcile(centre: Answer, whole: Answer) -> Answer:
    """The answer, given a denial from the centre square and a second look at the whole frame."""
    if denies(whole) or whole.outcome is Outcome.REPLY:
        return centre
    at_the_sides = [
        each for each in whole.instances if centre_square(each.mask).sum() < 0.9 * each.mask.sum()
    ]
    if whole.outcome is not Outcome.UNCERTAIN and not at_the_sides:
        whole.outcome, whole.presence = Outcome.UNCERTAIN, 0.5
        whole.warnings.append("the model sees it in the whole frame, but not from closer up")
        whole.reply = Voice().doubts(whole.expression)
    return whole
