"""What colour a masked object is, in the words that people use."""

from __future__ import annotations

import cv2
import numpy as np

_MAX_PIXELS = 4000
# Each name holds up to this hue, in degrees.
_HUES = {15: "red", 42: "orange", 70: "yellow", 170: "green", 255: "blue", 300: "purple",
         340: "pink", 361: "red"}  # fmt: skip


def colour_shares(image: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """The share of the mask's pixels that has each basic colour. `image` is uint8 RGB."""
    pixels = image[mask]
    if not len(pixels):
        return {}
    pixels = pixels[:: -(-len(pixels) // _MAX_PIXELS)].astype(np.float32) / 255
    hue, saturation, value = cv2.cvtColor(pixels[None], cv2.COLOR_RGB2HSV)[0].T
    by_hue = np.array(list(_HUES.values()))[np.searchsorted(list(_HUES), hue, "right")]
    dull = saturation * value < 0.12
    names = np.select(
        [
            (value < 0.15) | (dull & (value < 0.27)),
            (dull | (saturation < 0.2)) & (value > 0.66),
            dull | (saturation < 0.2),
            (by_hue == "orange") & ((value < 0.65) | (saturation < 0.5)),
            (by_hue == "red") & (saturation < 0.45) & (value > 0.7),
        ],
        ["black", "white", "gray", "brown", "pink"],
        by_hue,
    )
    found, counts = np.unique(names, return_counts=True)
    return dict(zip(found.tolist(), (counts / len(names)).tolist(), strict=True))
