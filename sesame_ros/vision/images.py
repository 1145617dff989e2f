"""Image files as they come, to upright 8-bit RGB."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from sesame_ros.errors import ErrorCode, SesameError

MAX_MEGAPIXELS = 64.0


def check_size(width: int, height: int, max_megapixels: float = MAX_MEGAPIXELS) -> None:
    if width < 1 or height < 1:
        raise SesameError(f"the image is empty ({width}x{height})", ErrorCode.BAD_IMAGE)
    if width * height > max_megapixels * 1e6:
        raise SesameError(
            f"the image is {width}x{height}, over the limit of {max_megapixels:g} megapixels",
            ErrorCode.BAD_IMAGE,
        )


def to_8_bit(pixels: np.ndarray) -> np.ndarray:
    """Scale 16-bit samples by the bits in use: 10- and 12-bit sensors also send 16-bit images."""
    shift = max(int(pixels.max()).bit_length() - 8, 0)
    return (pixels >> shift).astype(np.uint8)


def read_image(
    source: str | Path | BinaryIO, max_megapixels: float = MAX_MEGAPIXELS, upright: bool = True
) -> np.ndarray:
    """Decode to (height, width, 3) RGB. `upright` applies the EXIF rotation."""
    try:
        with Image.open(source) as opened:
            check_size(*opened.size, max_megapixels)
            image = ImageOps.exif_transpose(opened) if upright else opened
            if image.mode.startswith("I"):
                image = Image.fromarray(to_8_bit(np.asarray(image)))
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            return np.array(image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        name = source if isinstance(source, (str, Path)) else "the compressed image"
        raise SesameError(f"cannot read {name}: {error}", ErrorCode.BAD_IMAGE) from error


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    """Save RGB, or a boolean mask as 0 and 255."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels).save(path)
    except ValueError as error:
        raise SesameError(f"cannot write {path}: {error}") from error
