"""Three photos with known contents, for self-checks and timing.

They are from scikit-image's data: coffee (CC0, Rachel Michetti), cat (CC0, Stefan van der Walt)
and astronaut (public domain, NASA). The phrases and boxes are model-labelled.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sesame_ros.vision.images import read_image


@dataclass(frozen=True)
class Photo:
    name: str
    true: tuple[str, str]
    false: tuple[str, str]
    boxes: tuple[tuple[int, int, int, int], ...]  # x, y, width, height of each true one

    def read(self) -> np.ndarray:
        return read_image(Path(__file__).with_name(f"{self.name}.jpg"))


COFFEE = Photo(
    "coffee",
    ("the cup of coffee", "the metal spoon"),
    ("the elephant", "the blue cup"),
    ((170, 17, 243, 290), (325, 65, 100, 262)),
)
PHOTOS = (
    COFFEE,
    Photo(
        "astronaut",
        ("the woman in orange", "the black helmet"),
        ("the man in a green suit", "the bicycle"),
        ((20, 15, 345, 497), (278, 343, 228, 169)),
    ),
    Photo(
        "cat",
        ("the striped cat", "the brown cat"),
        ("the white dog", "the laptop on the left"),
        ((0, 0, 410, 300), (0, 0, 410, 300)),
    ),
)
