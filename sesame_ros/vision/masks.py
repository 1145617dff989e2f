"""How far two (height, width) bool masks overlap."""

from __future__ import annotations

import numpy as np


def mask_iou(one: np.ndarray, other: np.ndarray) -> float:
    """Intersection over union."""
    return int(np.count_nonzero(one & other)) / max(int(np.count_nonzero(one | other)), 1)


def mask_containment(one: np.ndarray, other: np.ndarray) -> float:
    """The share of the smaller mask that lies in the other."""
    smaller = min(np.count_nonzero(one), np.count_nonzero(other))
    return int(np.count_nonzero(one & other)) / max(int(smaller), 1)
