"""A parallel gripper's size, and a way for it to hold something."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from sesame_ros.errors import SesameError

TIP = 0.01  # from a grasp's pose to the ends of the fingers
LIMITS = 0.001, 0.5  # of each size, in metres


def _size(default: float, description: str) -> Any:
    return field(default=default, metadata={"description": f"{description}, in metres"})


@dataclass(frozen=True)
class Gripper:
    """The command line's flags and the node's parameters both come from here."""

    opening: float = _size(0.085, "between the open fingers")
    finger_width: float = _size(0.02, "across a finger's pad")
    finger_thickness: float = _size(0.01, "of a finger, in the direction in which it closes")
    finger_length: float = _size(0.06, "from the palm to a finger's end")
    palm_length: float = _size(0.11, "of the palm, in the direction in which the fingers close")
    palm_width: float = _size(0.04, "across the palm")
    approach: float = _size(0.15, "of the straight line along which it comes in")

    def __post_init__(self) -> None:
        least, most = LIMITS
        for size in fields(self):
            if not least <= (metres := getattr(self, size.name)) <= most:
                cause = (
                    f"the gripper's {size.name} must be from {least} to {most} m, not {metres:g}"
                )
                raise SesameError(cause)

    @classmethod
    def of(cls, named: object) -> Gripper:
        """From flags or parameters, which are called gripper_opening and so on."""
        return cls(**{size.name: getattr(named, f"gripper_{size.name}") for size in fields(cls)})

    def fingers(self) -> np.ndarray:
        """(2, n, 3) points within each open finger, in a grasp's frame."""
        middle = (self.opening + self.finger_thickness) / 2
        x, z = np.meshgrid(
            np.linspace(-0.5, 0.5, 3) * self.finger_width,
            TIP - np.linspace(0.05, 1, 5) * self.finger_length,
        )
        return np.array([np.dstack([x, 0 * x + y, z]).reshape(-1, 3) for y in (-middle, middle)])

    def palm(self) -> np.ndarray:
        """(n, 3) points of the palm's face, in a grasp's frame."""
        x, y = np.meshgrid(
            np.linspace(-0.5, 0.5, 3) * self.palm_width,
            np.linspace(-0.5, 0.5, 7) * self.palm_length,
        )
        return np.dstack([x, y, 0 * x + TIP - self.finger_length]).reshape(-1, 3)


@dataclass(frozen=True)
class Grasp:
    pose: np.ndarray  # (4, 4) between the fingertips; it approaches along z, and closes along y
    width: float  # of the object there
    score: float  # from 0 to 1; it ranks the grasps, and is no probability
