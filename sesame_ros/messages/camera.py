"""Camera messages as they come, to arrays."""

from __future__ import annotations

import io
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError
from rosbags.image.image import convert_color, to_cvtype

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.vision.geometry import Intrinsics
from sesame_ros.vision.images import MAX_MEGAPIXELS, check_size, read_image, to_8_bit

# OpenCV's own type names say nothing of colour, so OpenCV's own order is assumed.
_ALIASES = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16", "16UC3": "bgr16"}
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_METRES_PER_UNIT = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0, "64FC1": 1.0}


def _bad(cause: str) -> SesameError:
    return SesameError(cause, ErrorCode.BAD_IMAGE)


def samples(image: Any, encoding: str, max_megapixels: float = MAX_MEGAPIXELS) -> np.ndarray:
    """An Image's samples without its row padding, which the usual converters read as pixels."""
    check_size(image.width, image.height, max_megapixels)
    try:
        _, _, sample_type, channels = to_cvtype(encoding)
    except ImageError:
        raise _bad(f"the encoding {image.encoding!r} is not supported") from None
    dtype = np.dtype(sample_type).newbyteorder(">" if image.is_bigendian else "<")
    row = image.width * channels * dtype.itemsize
    rows = image.height * 3 // 2 if encoding in _PLANAR else image.height
    if image.step < row:
        raise _bad(
            f"step {image.step} is too small for width {image.width} in {encoding}, "
            f"which needs {row}"
        )
    if len(image.data) < rows * image.step:
        raise _bad(
            f"the image has {len(image.data)} bytes, but height {image.height} and step "
            f"{image.step} in {encoding} need {rows * image.step}"
        )
    padded = np.frombuffer(image.data, np.uint8, rows * image.step).reshape(rows, -1)
    values = padded[:, :row].copy().view(dtype).astype(sample_type, copy=False)
    return values.reshape(rows, image.width, channels) if channels > 1 else values


def to_rgb(message: Any, max_megapixels: float = MAX_MEGAPIXELS) -> np.ndarray:
    """An Image or a CompressedImage, as (height, width, 3) uint8."""
    if hasattr(message, "format"):
        # Not turned upright: camera_info and depth describe the pixels as they were sent.
        return read_image(io.BytesIO(message.data), max_megapixels, upright=False)
    encoding = _ALIASES.get(message.encoding.upper(), message.encoding.lower())
    if encoding.upper() in _METRES_PER_UNIT:
        raise _bad(f"the encoding {message.encoding} is depth, not a picture")
    values = samples(message, encoding, max_megapixels)
    if values.dtype == np.uint16:
        values, encoding = to_8_bit(values), encoding.replace("16", "8")
    try:
        if encoding in _PLANAR:
            return cv2.cvtColor(values, _PLANAR[encoding])
        return convert_color(values, encoding, "rgb8")
    except (ImageError, cv2.error) as error:
        raise _bad(
            f"cannot convert {message.width}x{message.height} {encoding}: {error}"
        ) from error


def to_metres(depth: Any, width: int, height: int) -> np.ndarray:
    """Depth for an image of this size. It may have another resolution, but not another shape."""
    if depth.encoding not in _METRES_PER_UNIT:
        raise _bad(f"depth is {depth.encoding!r}, not 16UC1 (millimetres) or 32FC1 (metres)")
    values = samples(depth, depth.encoding)
    _check_shape("depth", depth, width, height)
    return values.astype(np.float32) * _METRES_PER_UNIT[depth.encoding]


def to_intrinsics(info: Any, width: int, height: int) -> Intrinsics:
    # P describes the rectified image, and some drivers fill in only K.
    fx, cx, fy, cy = (
        (info.p[i] for i in (0, 2, 5, 6)) if info.p[0] else (info.k[i] for i in (0, 2, 4, 5))
    )
    if not (np.isfinite([fx, fy, cx, cy]).all() and fx > 0 and fy > 0):
        raise _bad("camera_info holds no focal length: the camera is not calibrated")
    view = info.roi if info.roi.width and info.roi.height else info
    if view.width and view.height:
        _check_shape("camera_info", view, width, height)
        width, height = view.width, view.height
    return Intrinsics.of(fx, fy, cx - info.roi.x_offset, cy - info.roi.y_offset, width, height)


def _check_shape(name: str, other: Any, width: int, height: int) -> None:
    if abs(other.width * height / (other.height * width) - 1) > 0.01:
        raise _bad(
            f"{name} is {other.width}x{other.height}, so not aligned to a {width}x{height} image"
        )


def to_mask(image: Any) -> np.ndarray:
    return samples(image, "mono8") > 0


def nanoseconds(time: Any) -> int:
    """Of a Time or a Duration message."""
    return int(time.sec) * 10**9 + int(time.nanosec)
