"""A depth image and a camera's calibration, from files."""

from __future__ import annotations

import json
import math
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import yaml

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.camera import check_shape, to_intrinsics
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.images import read_header
from sesame_ros.vision.lens import Intrinsics


def read_depth(depth: Path, camera: Path, width: int, height: int) -> Depth:
    """For an image of this size. 16 bits are millimetres and floats metres, unless `camera` has
    `units_per_metre`. `camera` is a ROS calibration YAML, a camera_info as YAML, or JSON with `k`.
    """
    intrinsics, units = _read_camera(camera, width, height)
    read_header(depth)  # it refuses what is no image, or too large, before OpenCV decodes it
    values = cv2.imdecode(np.fromfile(depth, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim != 2 or values.dtype not in (np.uint16, np.float32):
        cause = f"{depth} is not depth: that has one channel, of 16-bit integers or 32-bit floats"
        raise SesameError(cause, ErrorCode.BAD_IMAGE)
    check_shape(str(depth), values.shape[::-1], width, height)
    is_whole = values.dtype == np.uint16
    known = np.where(np.isfinite(values) & (values != 65535), values, 0).astype(np.float32)
    return Depth(known / (units or (1000 if is_whole else 1)), intrinsics)


def _read_camera(path: Path, width: int, height: int) -> tuple[Intrinsics, float]:
    try:
        text = path.read_text("utf-8-sig").strip()
        parsed = json.loads(text) if text.startswith("{") else next(yaml.safe_load_all(text))
        fields = {str(name).lower(): value for name, value in parsed.items()}
        info = SimpleNamespace(
            k=_numbers(fields, "k", "camera_matrix").reshape(9),
            p=np.resize(_numbers(fields, "p", "projection_matrix"), 12),
            d=_numbers(fields, "d", "distortion_coefficients"),
            distortion_model=str(fields.get("distortion_model", "")),
            width=int(fields.get("image_width", fields.get("width", 0))),
            height=int(fields.get("image_height", fields.get("height", 0))),
            roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
        )
        units = float(fields.get("units_per_metre", 0))
        if "units_per_metre" in fields and not 0 < units < math.inf:
            raise ValueError("units_per_metre must be above 0")
    except OSError as error:
        raise SesameError(f"cannot read {path}: {error.strerror}", ErrorCode.BAD_IMAGE) from error
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, StopIteration) as error:
        cause = f"{path} is not a calibration with a 3x3 camera_matrix or k: {error}"
        raise SesameError(cause, ErrorCode.BAD_IMAGE) from error
    return to_intrinsics(info, width, height), units


def _numbers(fields: dict[str, Any], short: str, long: str) -> np.ndarray:
    value = fields.get(short, fields.get(long, []))
    return np.array(value.get("data", []) if isinstance(value, dict) else value, float).ravel()
