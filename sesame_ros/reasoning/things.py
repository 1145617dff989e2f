"""What the evaluator needs of whatever finds things: a model, a conversation, the memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sesame_ros.answer import Answer, Box3D, Instance, Outcome
from sesame_ros.language.expression import Expression
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.masks import mask_containment, mask_iou


@dataclass(eq=False)
class Thing:
    """One object. Its mask and its 3D box are worked out only if a word needs them."""

    box: np.ndarray  # (4,) x0, y0, x1, y1 in pixels
    size: tuple[int, int]  # the picture's width and height
    draw: Callable[[], Instance]
    depth: Depth | None = None
    is_remembered: bool = False  # it is in a picture of its own, and placed in the memory's frame

    @classmethod
    def of(cls, instance: Instance, depth: Depth | None = None) -> Thing:
        (x, y, width, height), (rows, columns) = instance.bbox, instance.mask.shape
        box = np.array([x, y, x + width, y + height], float)
        return cls(box, (columns, rows), lambda: instance, depth, bool(instance.placed))

    @cached_property
    def instance(self) -> Instance:
        return self.draw()

    @property
    def mask(self) -> np.ndarray:
        return self.instance.mask

    @cached_property
    def solid(self) -> Box3D | None:
        if placed := self.instance.placed if self.is_remembered else None:
            return placed.box
        if not (depth := self.depth):
            return None
        located = replace(self.instance)
        locate(Answer(Outcome.FOUND, instances=[located]), depth.metres, depth.camera, depth.up)
        return located.box3d

    @property
    def eye(self) -> np.ndarray:
        """(4, 4): the camera that saw it, in the frame of `solid`."""
        placed = self.instance.placed if self.is_remembered else None
        return placed.viewpoint if placed else np.eye(4)

    @property
    def up(self) -> np.ndarray | None:
        if self.is_remembered:
            return np.eye(3)[2]
        known = self.depth.up if self.depth else None
        return self.solid.up if known is None and self.solid else known

    @property
    def sides(self) -> np.ndarray:
        return np.maximum(self.box[2:] - self.box[:2], 1)

    @property
    def centre(self) -> np.ndarray:
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def bbox(self) -> tuple[int, int, int, int]:
        x0, y0, x1, y1 = (round(float(each)) for each in self.box)
        return x0, y0, x1 - x0, y1 - y0

    def share_in(self, other: Thing) -> float:
        """Of its box, in the other's."""
        common = np.minimum(self.box, other.box)[2:] - np.maximum(self.box, other.box)[:2]
        return float(common.clip(0).prod() / self.sides.prod())

    def is_same(self, other: Thing) -> bool:
        if self.is_remembered:
            return self.instance.id == other.instance.id
        least, most = sorted((self.share_in(other), other.share_in(self)))
        # Boxes in between may be two things, one behind the other.
        return least > 0.8 or (least > 0.3 and most > 0.7 and mask_iou(self.mask, other.mask) > 0.5)

    def repeats(self, other: Thing) -> bool:
        """Whether, as things of one kind, the two are one: a part is no second thing."""
        if self.is_remembered or max(self.share_in(other), other.share_in(self)) < 0.5:
            return self is other
        return mask_containment(self.mask, other.mask) > 0.5


@dataclass
class Found:
    """The things that some words may be true of."""

    presence: float  # the chance that they are true of any
    shares: dict[Thing, float] = field(default_factory=dict)  # and then of each; the best has 1
    doubt: str = ""  # a reason to answer UNCERTAIN whatever the presence
    rightness: float = 1.0  # the chance that the best is the thing itself, and not its neighbour
    is_complete: bool = True  # False if there may be more than it can list
    denial: str = ""  # a better way to say that there is none

    @property
    def things(self) -> list[Thing]:
        """Best first."""
        return sorted(self.shares, key=lambda thing: -self.shares[thing])

    def share_of(self, thing: Thing) -> float:
        """For a thing that other words found."""
        return max((share for it, share in self.shares.items() if thing.is_same(it)), default=0.0)


class Finder:
    """Judges what things are and how they look. The evaluator judges where they are."""

    reads_places = False  # whether it does better with the whole phrase, "on the left" included
    all_count = False  # whether a thing that looks tiny beside the others counts as much
    eye = np.eye(4)  # where the robot's camera is now, in the frame of the things' solids

    def find(self, words: Expression, every: bool = False) -> Found:
        """`every`: they are to be counted."""
        raise NotImplementedError

    def find_part(self, words: Expression, whole: Thing, whole_noun: str) -> Found:
        """The caller keeps those that lie within the whole."""
        return self.find(Expression.parse(f"{words} of the {whole_noun}"))

    def find_within(self, words: Expression, box: np.ndarray) -> Found:
        """From a closer look at that box of the picture, for a finder that can take one."""
        return Found(0.0)

    def in_box(self, box: np.ndarray) -> Thing | None:
        """Whatever fills that box of the picture, for a finder that can draw any."""
        return None

    def offers(self, denied: Expression) -> Iterable[tuple[str, Thing]]:
        """What may have been meant instead, and words for it. Each is checked before it is said."""
        return ()

    def names(self) -> Sequence[tuple[str, Thing]]:
        """Guesses at all that is in view, likeliest first. Each is checked before it is said."""
        return ()

    def pixels(self, thing: Thing) -> np.ndarray:
        """The (height, width, 3) uint8 RGB picture that its mask is of."""
        raise NotImplementedError
