"""Plain types shared by the engines, the node, the command line and evaluation."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from sesame_ros.errors import ErrorCode, SesameError


class Outcome(IntEnum):
    ERROR = 0
    FOUND = 1
    AMBIGUOUS = 2
    UNCERTAIN = 3
    ABSENT = 4
    REPLY = 5


@dataclass(frozen=True)
class Query:
    """Something said to the robot. Wherever a Query is taken, a plain string will do."""

    text: str
    raw: bool = False  # send the text to the model unchanged
    id: str = ""
    bare: bool = False  # the text is already a referring expression, as in a dataset


@dataclass
class Box3D:
    """An oriented box in the camera's optical frame (x right, y down, z forward), in metres."""

    centre: np.ndarray  # (3,)
    orientation: np.ndarray  # (4,) quaternion x, y, z, w
    size: np.ndarray  # (3,) along the box's own axes
    points: np.ndarray  # (n, 3) the surface points that it encloses
    up: np.ndarray | None = None  # (3,) the axis that points up, if it is a whole, standing object

    def to_json(self) -> dict[str, Any]:
        parts = {"position": self.centre, "orientation": self.orientation, "size": self.size}
        return {name: _rounded(values) for name, values in parts.items()}


@dataclass
class Placement:
    """An object in a frame other than the camera's, and the image that shows it."""

    frame: str
    box: Box3D | None  # in that frame; if it is upright, its own z axis points up
    viewpoint: np.ndarray  # (4, 4) the camera's optical frame, in that frame
    stamp: int  # of the image, in nanoseconds
    camera_frame: str
    views: int = 1  # how many agree

    def to_json(self) -> dict[str, Any]:
        """It stands in for the camera's box, which must not be taken for this frame's."""
        return {
            **(
                self.box.to_json()
                if self.box
                else dict.fromkeys(("position", "orientation", "size"))
            ),
            "frame": self.frame,
            "last_seen": self.stamp / 1e9,
            "viewpoint": _rounded(self.viewpoint),
            "views": self.views,
        }


def _rounded(values: np.ndarray) -> list[Any]:
    return np.round(np.asarray(values, float), 5).tolist()


@dataclass
class Instance:
    """One object in a frame. Pixels count from the top left: x to the right, y down."""

    label: str  # the expression that found it, or the words that suggest it
    score: float  # from 0 to 1
    mask: np.ndarray  # (height, width) bool, the size of the frame
    box3d: Box3D | None = None  # only where depth was given
    valid_depth_fraction: float = 0.0  # the share of the mask's pixels that had a depth reading
    id: int = 0  # in a conversation or a memory, the same object keeps it; 0 elsewhere
    placed: Placement | None = None  # with a target frame, and from a memory

    @property
    def bbox(self) -> tuple[int, int, int, int]:
        """x, y, width, height of the mask in pixels; zeros when it is empty."""
        rows, columns = np.flatnonzero(self.mask.any(1)), np.flatnonzero(self.mask.any(0))
        if not len(rows):
            return 0, 0, 0, 0
        x, y = int(columns[0]), int(rows[0])
        return x, y, int(columns[-1]) - x + 1, int(rows[-1]) - y + 1

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "score": self.score,
            "bbox": list(self.bbox),
            "area": int(self.mask.sum()),
            **({"id": self.id} if self.id else {}),
            **(where.to_json() if (where := self.placed or self.box3d) else {}),
        }


@dataclass(frozen=True)
class Reason:
    """One phrase of a request, as it was checked."""

    words: str
    chance: float  # that it is true
    bbox: tuple[int, int, int, int] = (0, 0, 0, 0)  # x, y, width, height; zeros if nothing was

    def to_json(self) -> dict[str, Any]:
        return {"words": self.words, "chance": self.chance, "bbox": list(self.bbox)}


@dataclass
class Answer:
    """What was seen. Act on a mask only when `outcome` is FOUND.

    `presence` is the probability that the thing is there, and `reply` a sentence to speak.
    `instances` are the thing asked for, best first. `alternatives` are what is there instead.
    Every mask is (image_height, image_width) bool.
    """

    outcome: Outcome
    presence: float = 0.0
    reply: str = ""
    expression: str = ""
    instances: list[Instance] = field(default_factory=list)
    alternatives: list[Instance] = field(default_factory=list)
    id: str = ""
    query: str = ""
    model: str = ""
    image_width: int = 0
    image_height: int = 0
    error_code: ErrorCode = ErrorCode.NONE
    error_msg: str = ""
    warnings: list[str] = field(default_factory=list)
    latency: float = 0.0  # seconds
    views_checked: int | None = None  # only from a memory
    reasons: list[Reason] = field(default_factory=list)
    destination: Answer | None = None  # about where the thing is to go, if that was said
    relation: str | None = None  # to the destination: "on", "in", "near", "left" and so on
    grip: str | None = None  # the part to hold it by, if that was said

    @classmethod
    def failed(cls, error: SesameError, query: Query) -> Answer:
        return cls(
            Outcome.ERROR,
            id=query.id,
            query=query.text,
            error_code=error.code,
            error_msg=str(error),
        )

    def sign(self, query: Query, model: str, image: np.ndarray, latency: float) -> None:
        """Record what it answers, which model gave it, and of which frame."""
        self.id, self.query, self.model, self.latency = query.id, query.text, model, latency
        self.image_height, self.image_width = image.shape[:2]
        if self.destination:
            self.destination.sign(query, model, image, latency)

    @property
    def mask(self) -> np.ndarray:
        """The mask that a robot may act on: the first instance's if FOUND, else all zero."""
        if self.outcome is Outcome.FOUND:
            return self.instances[0].mask
        return np.zeros((self.image_height, self.image_width), bool)

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: value for name, value in vars(self).items() if value is not None},
            "outcome": self.outcome.name,
            "error_code": int(self.error_code),
            "error_name": self.error_code.name,
            "instances": [instance.to_json() for instance in self.instances],
            "alternatives": [instance.to_json() for instance in self.alternatives],
            "reasons": [reason.to_json() for reason in self.reasons],
            **({"destination": self.destination.to_json()} if self.destination else {}),
        }
