"""The three parts of a cascade. Subclass one, and name it in a preset: see docs/plugins.md.

A box is x0, y0, x1, y1 as fractions of the frame's width and height, from its top left corner.
An image is (height, width, 3) uint8 RGB. Cache what depends on the frame alone with `scene.once`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from sesame_ros.engines.scene import Scene
from sesame_ros.language.expression import Expression
from sesame_ros.runtime.progress import Progress

Box = Sequence[float]
Features = dict[str, np.ndarray]


@dataclass
class Match:
    box: Box
    score: float = 1.0  # the chance that it fits too, if the best does


@dataclass
class Seen:
    presence: float  # the probability that the expression is true of something in view
    matches: list[Match] = field(default_factory=list)  # the best, then all others that may fit
    doubt: str = ""  # a reason to answer UNCERTAIN whatever the presence
    rightness: float = 1.0  # the chance that the best match is the thing itself, if it is there


@dataclass
class Offer:
    phrase: str  # "the white mug"
    box: Box


@dataclass(eq=False)
class Hint:
    """Something in one stored view that may be what is asked for."""

    box: np.ndarray  # (4,)
    logit: float
    region: int = 0  # for the index's own use


class ViewIndex(Protocol):
    """Lets the memory shortlist boxes in all its views, without running the grounder on each."""

    signature: str  # stored features are reused only under the signature that made them
    least_hint: float  # the logit under which a hint is not worth a look
    strong_hint: float  # the logit over which a hint is never passed over

    def features(self, scene: Scene, progress: Progress) -> Features:
        """What is worth storing of the work that needs no words: under 0.5 MB."""

    def hints(self, views: Sequence[Features], expression: Expression) -> list[list[Hint]]:
        """For each view, its likeliest boxes, best first. A logit need only rank them."""

    def focused(self, scene: Scene, kept: Features, expression: Expression, hint: Hint) -> Scene:
        """The scene in which the grounder is to judge that hint. It may save work by `kept`."""
        return scene


class Grounder(Protocol):
    """Proposes regions, and judges them against the words."""

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        """For a noun and how it looks. Ranks, relations and negation are judged by the caller."""

    def see_part(self, scene: Scene, part: Expression, whole: Box, progress: Progress) -> Seen:
        """The caller keeps the matches that lie within `whole`."""
        return self.see(scene, part, progress)

    def offers(self, scene: Scene, denied: Expression, progress: Progress) -> Iterable[Offer]:
        """What may have been meant instead, likeliest first. The cascade checks each."""
        return ()

    def names(self, scene: Scene, progress: Progress) -> Sequence[Offer]:
        """Guesses at all that is in view, each a bare noun, likeliest first. Each is checked."""
        return ()

    def taught_names(self) -> Collection[str]:
        """Names that are each one object, whatever their words."""
        return ()

    def prepare(self, scene: Scene, progress: Progress) -> None:
        """Do now whatever needs no words."""
        return None

    def index(self) -> ViewIndex | None:
        """With none, the memory runs `see` on every view."""
        return None

    def networks(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        """For `sesame bench`: each network that looks at a frame, as a call."""
        return {}

    def forget_phrases(self) -> None:
        """For `sesame bench`: drop what was cached from earlier texts."""
        return None


class Drawer(Protocol):
    """Draws the mask of what is in a box."""

    def encode(self, image: np.ndarray) -> Any:
        """Runs once a frame, and only if a mask is needed."""

    def draw(self, encoded: Any, box: Box) -> np.ndarray:
        """(height, width) bool."""


class Speaker(Protocol):
    """Answers questions about a frame in words."""

    def prefix(self, scene: Scene, progress: Progress) -> object:
        """Do now whatever needs no words."""

    def yes_logit(self, scene: Scene, question: str, progress: Progress) -> float: ...

    def say(self, scene: Scene, question: str, progress: Progress) -> str: ...

    def what_serves(self, scene: Scene, need: str, progress: Progress) -> list[str] | None:
        """Names of things to look for, best first. With None, the cascade thinks of its own."""
        return None


@dataclass(frozen=True)
class IndexedParts:
    """All that the memory needs to search by an index."""

    index: ViewIndex
    grounder: Grounder
    drawer: Drawer
