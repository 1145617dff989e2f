"""A model labels one photo. A label is kept only if the mirrored photo gets the same answer."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.data.samples import encode_mask
from sesame_ros.engines.base import Engine
from sesame_ros.engines.scene import Scene
from sesame_ros.errors import SesameError
from sesame_ros.language.expression import COLOURS
from sesame_ros.reasoning.describing import descriptions, in_order
from sesame_ros.reasoning.things import Thing
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.colours import colour_shares

SURELY_THERE, SURELY_NOT = 0.8, 0.2  # presence
SAME_MASK = 0.7  # IoU
_IS_COLOUR, _LACKS_COLOUR = 0.5, 0.02  # shares of a mask's pixels
_UNRELATED_PER_PHOTO = 1
Sentence = dict[str, Any]  # in the benchmark's fields


class Labeller:
    def __init__(self, engine: Engine, image: np.ndarray, rng: random.Random) -> None:
        self._engine, self._rng = engine, rng
        self._scene, self._mirrored = engine.observe(image), engine.observe(image[:, ::-1])
        self.counts: Counter[str] = Counter()

    def label(self, things: Sequence[str]) -> list[dict[str, Any]]:
        """Each object's `thing`, `mask` and `sentences`. Plain denials come with no mask."""
        answers = {thing: self._ask(self._scene, thing) for thing in things}
        absent = [thing for thing, answer in answers.items() if _denies(answer)]
        absent.sort(key=lambda thing: -answers[thing].presence)  # the most tempting first
        objects: list[dict[str, Any]] = []
        for thing, answer in answers.items():
            if answer.presence >= SURELY_THERE and answer.outcome is not Outcome.UNCERTAIN:
                for instance, phrases in self._phrases(thing, answer.instances):
                    if sentences := list(self._sentences(thing, instance, phrases, absent)):
                        mask = encode_mask(instance.mask)
                        objects.append({"thing": thing, "mask": mask, "sentences": sentences})
        for thing in self._rng.sample(absent, min(len(absent), _UNRELATED_PER_PHOTO)):
            if self._is_false(text := f"the {thing}"):
                sentences = [{"sent": text, "exist": False}]
                objects.append({"thing": thing, "mask": None, "sentences": sentences})
        return objects

    def _phrases(self, thing: str, found: list[Instance]) -> Iterator[tuple[Instance, list[str]]]:
        """Words that should single each instance out."""
        image = self._scene.image
        if len(found) == 1:
            shares = colour_shares(image, found[0].mask)
            colours = [name for name, share in shares.items() if share > _IS_COLOUR]
            yield found[0], [f"the {thing}", *(f"the {colour} {thing}" for colour in colours)]
            return
        finder, things = (
            self._engine.finder(self._scene, Query(thing), Progress()),
            [*map(Thing.of, found)],
        )
        if ways := descriptions(things, thing, finder):
            for each, words in zip(in_order(things, finder), ways, strict=True):
                yield (
                    each.instance,
                    [" ".join(thing if it == "one" else it for it in words.split())],
                )

    def _sentences(
        self, thing: str, instance: Instance, phrases: list[str], absent: list[str]
    ) -> Iterator[Sentence]:
        """Each true phrase, and a false one that differs from it in its colour or its noun."""
        shares = colour_shares(self._scene.image, instance.mask)
        wrong_colours = [colour for colour in COLOURS if shares.get(colour, 0) < _LACKS_COLOUR]
        for true in filter(lambda phrase: self._is_true(phrase, instance.mask), phrases):
            yield {"sent": true}
            before, _, after = true.partition(f" {thing}")
            if (colour := before.split()[-1]) in COLOURS and wrong_colours:
                false, kind = true.replace(colour, self._rng.choice(wrong_colours), 1), "attribute"
            elif absent:
                false, kind = f"{before} {self._rng.choice(absent[:3])}{after}", "object"
            else:
                continue
            if self._is_false(false):
                yield {"sent": false, "is_false_premise": True, "gt_sent": true, "kind": kind}

    def _is_true(self, text: str, mask: np.ndarray) -> bool:
        answer = self._ask_in_the_mirror(text)
        again = answer.mask[:, ::-1]  # empty unless it is FOUND
        agrees = (again & mask).sum() >= SAME_MASK * (again | mask).sum()
        return self._counted("true", bool(agrees) and answer.presence >= SURELY_THERE)

    def _is_false(self, text: str) -> bool:
        return self._counted("false", _denies(self._ask_in_the_mirror(text)))

    def _counted(self, kind: str, is_kept: bool) -> bool:
        self.counts[kind if is_kept else f"dropped_{kind}"] += 1
        return is_kept

    def _ask_in_the_mirror(self, text: str) -> Answer:
        other = {"left": "right", "right": "left"}
        return self._ask(self._mirrored, " ".join(other.get(word, word) for word in text.split()))

    def _ask(self, scene: Scene, text: str) -> Answer:
        answer = self._engine.ask(scene, Query(text, bare=True))
        if answer.outcome is Outcome.ERROR:
            raise SesameError(f"asked for {text!r}: {answer.error_msg}", answer.error_code)
        return answer


def _denies(answer: Answer) -> bool:
    return answer.outcome is Outcome.ABSENT and answer.presence < SURELY_NOT
