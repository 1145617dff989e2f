"""Camera messages as they come, to arrays."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError
from rosbags.image.image import convert_color, to_cvtype

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.compressed import depth_samples, picture_samples
from sesame_ros.vision.images import MAX_MEGAPIXELS, check_frame, check_size, to_8_bit
from sesame_ros.vision.lens import Intrinsics

# OpenCV's own type names say nothing of colour, so OpenCV's own order is assumed.
_OPENCV_TYPE = re.compile(r"(?:8U|16U|16S|32S|32F|64F)C([134])")
_LAYOUTS = {"1": "mono8", "3": "bgr8", "4": "bgra8"}
_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_METRES_PER_UNIT = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0, "64FC1": 1.0}
_NO_READING = 65535  # in 16-bit depth, beside 0
_OFF_CENTRE = 0.15  # of the sensor's side: no lens has its axis further from the middle
_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt", "kannala_brandt4")
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "brown_conrady", "radtan", "")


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
        values, layout = picture_samples(message, max_megapixels)
        encoding = f"{layout}8"
    else:
        if (encoding := message.encoding.upper()) in ("32FC1", "64FC1"):
            raise _bad(f"the encoding {message.encoding} is depth, not a picture")
        typed = _OPENCV_TYPE.fullmatch(encoding)
        values = samples(message, encoding if typed else encoding.lower(), max_megapixels)
        check_frame(message.width, message.height, max_megapixels)
        encoding = _LAYOUTS[typed[1]] if typed else re.sub("16$", "8", encoding.lower())
    if values.ndim == 3 and values.shape[2] == 4:  # an opaque alpha would set the range
        values, encoding = values[..., :3], encoding.replace("a8", "8")
    values = np.ascontiguousarray(values if values.dtype == np.uint8 else to_8_bit(values))
    try:
        if encoding in _PLANAR:
            return cv2.cvtColor(values, _PLANAR[encoding])
        return convert_color(values, encoding, "rgb8")
    except (ImageError, cv2.error) as error:
        raise _bad(f"cannot convert {encoding} of shape {values.shape}: {error}") from error


def to_metres(depth: Any, width: int, height: int) -> np.ndarray:
    """An Image or a CompressedImage of depth, as float32 metres; 0 where there is no reading.

    It is for an image of this size. It may have another resolution, but not another shape.
    """
    if hasattr(depth, "format"):
        values, encoding = depth_samples(depth)
    elif (encoding := depth.encoding) in _METRES_PER_UNIT:
        values = samples(depth, encoding)
    else:
        raise _bad(f"depth is {encoding!r}, not 16UC1 (millimetres) or 32FC1 (metres)")
    check_shape("depth", values.shape[::-1], width, height)
    known = np.isfinite(values) & (values != _NO_READING)
    return np.where(known, values, 0).astype(np.float32) * _METRES_PER_UNIT[encoding]


def to_intrinsics(info: Any, width: int, height: int, rectified: bool = False) -> Intrinsics:
    """A CameraInfo, for an image of this size. Unless that is `rectified`, the lens distorts it."""
    lens = () if rectified else tuple(map(float, getattr(info, "d", ())))
    model = getattr(info, "distortion_model", "").strip().lower()
    fisheye = bool(lens) and model in _FISHEYE_MODELS  # it bends rays with no coefficients too
    distorted = any(lens) or fisheye
    # P describes the rectified image and K the raw one. Some drivers fill in only one.
    use_p = info.p[0] and not (distorted and info.k[0])
    fx, cx, fy, cy = (
        (info.p[i] for i in (0, 2, 5, 6)) if use_p else (info.k[i] for i in (0, 2, 4, 5))
    )
    if not (np.isfinite([fx, fy, cx, cy, *lens]).all() and fx > 0 and fy > 0):
        raise _bad("camera_info holds no focal length: the camera is not calibrated")
    sensor = (info.width, info.height) if info.width and info.height else (width, height)
    view = (info.roi.width, info.roi.height) if info.roi.width and info.roi.height else sensor
    check_shape("camera_info", view, width, height)
    _check_plausible(Intrinsics.of(fx, fy, cx, cy, *sensor), *sensor)
    camera = Intrinsics.of(fx, fy, cx - info.roi.x_offset, cy - info.roi.y_offset, *view)
    if not distorted:
        return camera
    most = 4 if fisheye else 14
    if model not in (*_FISHEYE_MODELS, *_PINHOLE_MODELS) or any(lens[most:]):
        raise _bad(f"the lens model {model!r} is not supported: use a rectified image")
    return replace(camera, distortion=(*lens, *[0.0] * most)[:most], fisheye=fisheye)


def _check_plausible(camera: Intrinsics, width: int, height: int) -> None:
    fx, fy = camera.fx * width, camera.fy * height
    if max(abs(camera.cx - 0.5), abs(camera.cy - 0.5)) > _OFF_CENTRE:
        raise _bad(
            f"camera_info puts the principal point at {camera.cx:.0%}, {camera.cy:.0%} of its "
            f"{width}x{height} image: was it calibrated at another resolution?"
        )
    if not (0.1 < camera.fx < 100 and 0.5 < fx / fy < 2):
        raise _bad(f"camera_info's focal lengths, {fx:g} and {fy:g}, cannot be in pixels")


def check_shape(name: str, size: tuple[int, ...], width: int, height: int) -> None:
    if abs(size[0] * height / (size[1] * width) - 1) > 0.01:
        raise _bad(f"{name} is {size[0]}x{size[1]}, so not aligned to a {width}x{height} image")


def to_mask(image: Any) -> np.ndarray:
    return samples(image, "mono8") > 0


def nanoseconds(time: Any) -> int:
    """Of a Time or a Duration message."""
    return int(time.sec) * 10**9 + int(time.nanosec)
