"""With depth, the model finds the things named, and geometry settles how they stand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sesame_ros.answer import Answer, Box3D, Instance, Outcome
from sesame_ros.language.expression import Expression
from sesame_ros.language.spatial import Spatial, read_spatial
from sesame_ros.language.speech import spoken
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.relations import holds, ranked

Ask = Callable[[str], Answer]


def answer_in_3d(expression: str, depth: Depth, ask: Ask) -> Answer:
    """`ask` is the model. It gets the whole expression wherever geometry leaves doubt."""
    if not (spatial := read_spatial(expression)):
        return ask(expression)
    plain = answer_in_3d(spatial.thing, depth, ask)
    if not (boxes := _boxes(plain, depth)):
        return ask(expression)
    anchors = _boxes(ask(spatial.anchor), depth) if spatial.anchor else []
    chosen, refuted = _judged(spatial, boxes, anchors, depth)
    if chosen:
        return narrowed(plain, expression, chosen)
    return _without(ask(expression), [plain.instances[index] for index in refuted], plain)


def choose_in_3d(
    expression: str, candidates: list[Instance], landmarks: list[Instance], depth: Depth
) -> list[int]:
    """Indices of the candidates that it is true of; none if geometry cannot tell."""
    if not (spatial := read_spatial(expression)):
        return []
    boxes, anchors = (
        _boxes(Answer(Outcome.FOUND, instances=each), depth) for each in (candidates, landmarks)
    )
    return _judged(spatial, boxes, anchors, depth)[0]


def _judged(
    spatial: Spatial, boxes: list[Box3D], anchors: list[Box3D], depth: Depth
) -> tuple[list[int], list[int]]:
    """Indices of the boxes that it is true of, and of those that it is plainly false of."""
    ups = (each for each in (depth.up, *(box.up for box in boxes + anchors)) if each is not None)
    up = next(ups, None)
    if spatial.ranking:
        # Some models give one mask a query, so a lone candidate is no proof that it is the first.
        if len(boxes) < 2 or len(anchors) != bool(spatial.anchor):
            return [], []
        return ranked(spatial.ranking, boxes, anchors[0] if anchors else np.zeros(3), up), []
    if up is None:
        return [], []
    verdicts = [
        {holds(spatial.relation, box, anchor, up) for anchor in anchors if _differ(box, anchor)}
        for box in boxes
    ]
    return (
        [index for index, each in enumerate(verdicts) if True in each],
        [index for index, each in enumerate(verdicts) if each == {False}],
    )


def narrowed(plain: Answer, expression: str, chosen: Sequence[int]) -> Answer:
    """The answer for `expression`, which is true of just those of `plain`'s instances."""
    instances = [replace(plain.instances[index], label=expression) for index in chosen]
    is_settled = len(instances) == 1 or Expression.parse(expression).is_plural
    outcome = Outcome.FOUND if is_settled else Outcome.AMBIGUOUS
    answer = replace(plain, outcome=outcome, expression=expression, instances=instances)
    answer.reply = spoken(answer)
    return answer


def _boxes(answer: Answer, depth: Depth) -> list[Box3D]:
    """One for each instance, if it is there and all have one."""
    if answer.outcome not in (Outcome.FOUND, Outcome.AMBIGUOUS):
        return []
    locate(replace(answer, warnings=[]), depth.metres, depth.camera, depth.up)
    boxes = [each.box3d for each in answer.instances if each.box3d]
    return boxes if len(boxes) == len(answer.instances) else []


def _differ(one: Box3D, other: Box3D) -> bool:
    return bool(np.linalg.norm(one.centre - other.centre) > 0.01)


def _without(answer: Answer, refuted: Sequence[Instance], plain: Answer) -> Answer:
    """The model's answer, less the objects that are plainly elsewhere."""
    kept = [
        index
        for index, each in enumerate(answer.instances)
        if not any((each.mask & it.mask).sum() > each.mask.sum() / 2 for it in refuted)
    ]
    if len(kept) == len(answer.instances):
        return answer
    if kept:
        return narrowed(answer, answer.expression, kept)
    offers = plain.instances if len(plain.instances) == 1 else []
    denied = Answer(Outcome.ABSENT, expression=answer.expression, alternatives=offers)
    return replace(denied, reply=spoken(denied))
