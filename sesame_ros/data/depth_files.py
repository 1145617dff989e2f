"""A depth image and a camera's calibration, from files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from sesame_ros.data.calibration import read_calibration
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.camera import check_shape
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.images import read_header


def read_depth(depth: Path, camera: Path, width: int, height: int) -> Depth:
    """For an image of this size. 16 bits are millimetres and floats metres, unless `camera` has
    `units_per_metre`.
    """
    intrinsics, units = read_calibration(camera, width, height)
    read_header(depth)  # it refuses what is no image, or too large, before OpenCV decodes it
    values = cv2.imdecode(np.fromfile(depth, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim != 2 or values.dtype not in (np.uint16, np.float32):
        cause = f"{depth} is not depth: that has one channel, of 16-bit integers or 32-bit floats"
        raise SesameError(cause, ErrorCode.BAD_IMAGE)
    check_shape(str(depth), values.shape[::-1], width, height)
    is_whole = values.dtype == np.uint16
    known = np.where(np.isfinite(values) & (values != 65535), values, 0).astype(np.float32)
    return Depth(known / (units or (1000 if is_whole else 1)), intrinsics)
