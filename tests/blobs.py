"""A whole engine with no network: it finds flat-coloured discs ("mugs") and squares ("boxes").

A "thing" is either, and only its own colour is heeded.
"""

import cv2
import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.engines.base import Engine
from sesame_ros.language.expression import Expression
from sesame_ros.language.text import singular_of
from sesame_ros.runtime.device import Runtime
from sesame_ros.vision.samples import COFFEE

SIZE = (240, 400)
PAINTS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
_GREY = cv2.resize(cv2.cvtColor(COFFEE.read(), cv2.COLOR_RGB2GRAY), (640, 400))


def table(*things, pan=0):
    """Each thing is (colour, kind, x, y, radius). `pan` turns the camera right, in pixels."""
    world = np.dstack([_GREY] * 3)
    for colour, kind, x, y, radius in things:
        x, y = x + 120, y + 80
        if kind == "mug":
            cv2.circle(world, (x, y), radius, PAINTS[colour], -1)
        else:
            world[y - radius : y + radius, x - radius : x + radius] = PAINTS[colour]
    return world[80:320, 120 + pan : 520 + pan].copy()


def centre(instance):
    x, y, width, height = instance.bbox
    return x + width // 2, y + height // 2


def _things(image):
    for channel, colour in enumerate(PAINTS):
        painted = image[..., channel] > np.delete(image, channel, 2).max(2).astype(int) + 80
        count, labels, stats, _ = cv2.connectedComponentsWithStats(painted.astype(np.uint8))
        for label in sorted(range(1, count), key=lambda label: stats[label, 0]):
            *_, width, height, area = stats[label]
            if area > 50:
                yield colour, "box" if area > 0.9 * width * height else "mug", labels == label


def look_for(image, expression):
    parsed = Expression.parse(expression)
    own, head = parsed.words[: parsed.subject.stop], singular_of(parsed.head)
    kind = [each for each in _things(image) if head in (each[1], "thing")]
    fitting = [mask for colour, _, mask in kind if PAINTS.keys() & own <= {colour}]
    outcome = [Outcome.ABSENT, Outcome.FOUND, Outcome.AMBIGUOUS][min(len(fitting), 2)]
    answer = Answer(outcome, 0.9 if fitting else 0.1, expression=expression)
    answer.instances = [Instance(expression, 0.9, mask) for mask in fitting]
    if not fitting:
        named = [(c, "thing" if head == "thing" else n, mask) for c, n, mask in kind[:1]]
        answer.alternatives = [Instance(f"the {c} {n}", 0.9, mask) for c, n, mask in named]
    return answer


class BlobEngine(Engine):
    def __init__(self):
        super().__init__("blobs", Runtime.choose("cpu"))

    def _encode(self, scene, progress):
        pass

    def _answer(self, scene, query, request, progress):
        return look_for(scene.image, request.expression)
