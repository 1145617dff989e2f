"""From SAM 2's rival masks for a box to one whole mask, with no specks and no accidental holes."""

from __future__ import annotations

import cv2
import numpy as np

_SHARPNESS = 8.0  # of the vote among the masks
_MARGIN = 0.1  # of the box's sides: how far outside it the thing may reach
_SPECK = 0.05  # of the largest piece's area
_PINHOLE = 0.005  # of the mask's area
_SURE_GAP = -1.5  # a real gap, as in a mug's handle, has a logit below this somewhere


def blended(logits: np.ndarray, qualities: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(masks, rows, columns) -> (rows, columns), leaning to those that SAM rates and fill the box.

    A mask of only a part, such as a telephone without its handset, leaves some of the box empty.
    """
    fits = np.array([_box_iou(_without_specks(each > 0), box) for each in logits])
    votes = np.exp(_SHARPNESS * (qualities + fits))
    return np.tensordot(votes / votes.sum(), logits, 1).astype(np.float32)


def cleaned(logits: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(height, width) logits -> a mask. `box` is x0, y0, x1, y1 as fractions."""
    mask = np.zeros(logits.shape, bool)
    near = pixels_of(box + _MARGIN * (box - box[[2, 3, 0, 1]]), logits.shape)
    kept = _without_specks(logits[near] > 0)
    # The padding joins all that is outside the thing into one gap.
    gaps = np.pad(~kept, 1, constant_values=True).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(gaps, connectivity=4)
    outside, labels = labels[0, 0], labels[1:-1, 1:-1]
    is_gap = np.zeros(len(stats), bool)
    is_gap[labels[logits[near] < _SURE_GAP]] = True
    is_gap &= stats[:, cv2.CC_STAT_AREA] > _PINHOLE * kept.sum()
    is_gap[outside] = True
    mask[near] = ~is_gap[labels]
    return mask


def pixels_of(box: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a fractional box touches. Never none."""
    size = np.array(shape[1::-1])
    low = np.clip(box[:2] * size, 0, size - 1).astype(int)
    high = np.clip(np.ceil(box[2:] * size), low + 1, size).astype(int)
    return slice(low[1], high[1]), slice(low[0], high[0])


def _without_specks(mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    return mask & (areas >= _SPECK * areas[1:].max(initial=0))[labels]


def _box_iou(mask: np.ndarray, box: np.ndarray) -> float:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    own = np.array([x, y, x + width, y + height]) / (mask.shape[::-1] * 2)
    common = (np.minimum(own[2:], box[2:]) - np.maximum(own[:2], box[:2])).clip(0).prod()
    union = (own[2:] - own[:2]).prod() + (box[2:] - box[:2]).prod() - common
    return float(common / max(union, 1e-9))
