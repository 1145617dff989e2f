"""image_transport's `compressed` and `compressedDepth` messages, back to the samples sent."""

from __future__ import annotations

import io
import struct
from typing import Any

import cv2
import numpy as np
from PIL import Image

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.vision.images import MAX_MEGAPIXELS, check_frame

_DEPTH_HEADER = struct.Struct("<iff")  # a format code, then a and b of depth = a / (value - b)
_RVL_HEADER = struct.Struct("<II")  # width, height
_PNG = b"\x89PNG"


def _unreadable(cause: object) -> SesameError:
    return SesameError(f"cannot read the compressed image: {cause}", ErrorCode.BAD_IMAGE)


def _decode(data: bytes, max_megapixels: float) -> np.ndarray:
    """Grey, BGR or BGRA, at the file's own depth, and not turned upright."""
    try:
        with Image.open(io.BytesIO(data)) as opened:
            check_frame(*opened.size, max_megapixels)
            opened.load()  # OpenCV would fill what is missing from a cut-off JPEG with grey
        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except (OSError, ValueError, SyntaxError, cv2.error, Image.DecompressionBombError) as error:
        raise _unreadable(error) from error
    if values is None:
        raise _unreadable(f"{opened.format} is not supported")
    return values


def picture_samples(message: Any, max_megapixels: float) -> tuple[np.ndarray, str]:
    """A CompressedImage's samples, and their layout: "mono", "bgr", "bayer_rggb" and so on."""
    source, _, packing = (part.strip() for part in message.format.lower().partition(";"))
    if "compresseddepth" in message.format.lower():
        raise SesameError(f"{message.format!r} is depth, not a picture", ErrorCode.BAD_IMAGE)
    values = _decode(bytes(message.data), max_megapixels)
    if values.ndim == 2:
        return values, source.rstrip("0123456789") if source.startswith("bayer_") else "mono"
    # As image_transport reads it: a file that names RGB was packed without swapping to BGR.
    return values[..., :3], "rgb" if "compressed rgb" in packing else "bgr"


def depth_samples(message: Any) -> tuple[np.ndarray, str]:
    """A compressed depth image, (height, width), and its encoding: 16UC1 or 32FC1."""
    data, source = bytes(message.data), message.format.partition(";")[0].strip().upper()
    if data.startswith(_PNG):  # the plain `compressed` transport, which adds no header
        gain, values = None, _decode(data, MAX_MEGAPIXELS)
    elif len(data) < _DEPTH_HEADER.size + _RVL_HEADER.size:
        raise _unreadable(f"{len(data)} bytes are too few for depth")
    else:
        (_, gain, shift), packed = _DEPTH_HEADER.unpack_from(data), data[_DEPTH_HEADER.size :]
        is_rvl = "rvl" in message.format.lower()
        values = _decode_rvl(packed) if is_rvl else _decode(packed, MAX_MEGAPIXELS)
    if values.dtype != np.uint16 or values.ndim != 2 or (source == "32FC1" and not gain):
        raise _unreadable(f"{message.format!r} holds no usable 16-bit depth")
    if source != "32FC1":
        return values, "16UC1"
    with np.errstate(divide="ignore"):
        return np.where(values > 0, gain / (values.astype(np.float32) - shift), 0), "32FC1"


def _decode_rvl(packed: bytes) -> np.ndarray:
    """Wilson's RVL: a count of zeros, a count of readings, and each reading's change; repeated."""
    width, height = _RVL_HEADER.unpack_from(packed)
    check_frame(width, height)
    words = np.frombuffer(packed, "<u4", (len(packed) - _RVL_HEADER.size) // 4, _RVL_HEADER.size)
    nibbles = (words[:, None] >> np.arange(28, -1, -4) & 15).ravel()
    # A number takes three bits a nibble, lowest first. The fourth bit says that more follow.
    ends = np.flatnonzero(nibbles < 8)
    if not len(ends):
        raise _unreadable("its RVL data is cut off")
    starts = np.append(0, ends[:-1] + 1)
    places = np.arange(ends[-1] + 1) - np.repeat(starts, ends - starts + 1)
    numbers = np.add.reduceat((nibbles[: len(places)] & 7) << 3 * places.clip(None, 10), starts)
    known, is_change = np.zeros(width * height, bool), np.zeros(len(numbers), bool)
    pixel = at = 0
    while pixel < len(known) and at + 2 <= len(numbers):
        zeros, readings = numbers[at : at + 2].tolist()
        known[pixel + zeros : pixel + zeros + readings] = True
        is_change[at + 2 : at + 2 + readings] = True
        pixel, at = pixel + zeros + readings, at + 2 + readings
    if pixel != len(known) or at > len(numbers):
        raise _unreadable(f"its RVL data does not fill {width}x{height} pixels")
    changes, values = numbers[is_change], np.zeros(len(known), np.uint16)
    values[known] = np.cumsum((changes >> 1) ^ -(changes & 1))  # zigzag: 0, -1, 1, -2, ...
    return values.reshape(height, width)
