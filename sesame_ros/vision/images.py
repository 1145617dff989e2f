"""Image files as they come, to upright 8-bit RGB."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps
from pillow_heif import register_heif_opener

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.runtime.files import replacing

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

MAX_MEGAPIXELS = 64.0
MAX_ASPECT_RATIO = 20  # models scale the short side up, so a sliver would take gigabytes
PHOTO_SUFFIXES = tuple(
    ".jpg .jpeg .jfif .png .heic .heif .avif .bmp .tif .tiff .webp .ppm .pgm".split()
)
_UNREADABLE = OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError
_SATURATED = 65535
_OUTLIER_SHARE = 0.0005


def check_size(width: int, height: int, max_megapixels: float = MAX_MEGAPIXELS) -> None:
    """Refuse an empty or huge image. Any shape passes, since a cropped mask may be a sliver."""
    if width < 1 or height < 1:
        raise SesameError(f"the image is empty ({width}x{height})", ErrorCode.BAD_IMAGE)
    if width * height > max_megapixels * 1e6:
        raise SesameError(
            f"the image is {width}x{height}, over the limit of {max_megapixels:g} megapixels",
            ErrorCode.BAD_IMAGE,
        )


def check_frame(width: int, height: int, max_megapixels: float = MAX_MEGAPIXELS) -> None:
    """Refuse what no model should be shown: as `check_size`, and frames that are too thin."""
    check_size(width, height, max_megapixels)
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise SesameError(
            f"the image is {width}x{height}: "
            f"one side may be at most {MAX_ASPECT_RATIO} times the other",
            ErrorCode.BAD_IMAGE,
        )


def to_8_bit(pixels: np.ndarray) -> np.ndarray:
    """Integer or float samples of any shape, as uint8 of that shape.

    10-, 12- and 14-bit sensors also send 16-bit images, so the samples are scaled by the bits that
    the picture uses, which hot pixels do not change. One channel that keeps to a narrow band, as
    a thermal camera's does, is stretched.
    """
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
        pixels = pixels * np.float32(_SATURATED if np.percentile(pixels, 98) <= 1 else 1)
    pixels = pixels.clip(0, None).astype(np.uint32)
    shift = _bits_in_use(pixels) - 8
    if shift and pixels.ndim == 2:
        low, high = np.percentile(pixels[pixels > 0], [0.2, 98])
        if high > low > 0.75 * high:
            gain = 255 / max(high - low, 255)
            return ((pixels - low) * gain).clip(0, 255).astype(np.uint8)
    return (pixels >> shift).clip(None, 255).astype(np.uint8)


def _bits_in_use(pixels: np.ndarray) -> int:
    bits = max(int(np.percentile(pixels, 98)).bit_length(), 8)
    # Highlights carry on from the rest of the picture; outliers lie beyond a gap.
    bright = pixels[(pixels >> bits > 0) & (pixels != _SATURATED)]
    while np.count_nonzero(bright >> bits == 1) > _OUTLIER_SHARE * pixels.size:
        bits += 1
    return bits


@contextmanager
def opened_image(source: str | Path | BinaryIO) -> Iterator[ImageFile.ImageFile]:
    """Pillow's image. Whatever goes wrong with it in the block is an error that names it."""
    try:
        with Image.open(source) as opened:
            yield opened
    except (*_UNREADABLE, cv2.error) as error:
        name = source if isinstance(source, (str, Path)) else "the compressed image"
        raise SesameError(f"cannot read {name}: {error}", ErrorCode.BAD_IMAGE) from error


def _deep_colour(opened: ImageFile.ImageFile) -> Image.Image | None:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit colour black."""
    if opened.mode not in ("RGB", "RGBA") or ";16" not in str(opened.tile[:1]) or not opened.fp:
        return None
    opened.fp.seek(0)
    samples = cv2.imdecode(np.frombuffer(opened.fp.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16:
        return None
    colour, alpha = samples[..., 2::-1], np.moveaxis(samples, 2, 0)[3:]
    image = Image.fromarray(np.dstack([to_8_bit(colour), *map(to_8_bit, alpha)]))
    image.info = opened.info
    return image


def read_image(
    source: str | Path | BinaryIO, max_megapixels: float = MAX_MEGAPIXELS, upright: bool = True
) -> np.ndarray:
    """Decode to (height, width, 3) uint8 RGB. `upright` applies the EXIF rotation."""
    with opened_image(source) as opened:
        check_frame(*opened.size, max_megapixels)
        image = _deep_colour(opened) or opened
        image = ImageOps.exif_transpose(image) if upright else image
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(to_8_bit(np.asarray(image)))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return np.array(image.convert("RGB"))


def read_header(path: Path) -> tuple[int, int, int]:
    """The width and height that `read_image` will give, and the EXIF orientation (1: as stored)."""
    with opened_image(path) as opened:
        if opened.format == "PNG" and "exif" not in opened.info:  # asking would decode it all
            return *opened.size, 1
        orientation = opened.getexif().get(ExifTags.Base.Orientation, 1)
        width, height = opened.size[:: -1 if orientation in (5, 6, 7, 8) else 1]
        return width, height, orientation if orientation in range(1, 9) else 1


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A (height, width) array over a photo as it is stored, turned as `read_image` turns it."""
    image = Image.fromarray(pixels)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.array(ImageOps.exif_transpose(image))


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    """Save RGB, or a boolean mask as 0 and 255."""
    image = Image.fromarray(pixels * np.uint8(255) if pixels.dtype == bool else pixels)
    try:
        with replacing(Path(path)) as partial:
            image.save(partial)
    except ValueError as error:
        raise SesameError(f"cannot write {path}: {error}") from error
