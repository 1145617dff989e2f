"""A camera's calibration, as ROS, OpenCV or Kalibr writes it."""

from __future__ import annotations

import json
import math
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import yaml

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.camera import to_intrinsics
from sesame_ros.vision.lens import Intrinsics

# Keys are compared without case and underscores, since OpenCV leaves their names to each program.
_MATRIX = "k", "cameramatrix", "intrinsicmatrix", "mtx"
_DISTORTION = re.compile(r"d|dist(ortion)?(coef+(icient)?s?)?")
_SIZE = "resolution", "cameraresolution", "imagesize", "dim"
_MODELS = {"radial-tangential": "radtan", "none": "radtan", "equi": "equidistant"}


class _Loader(yaml.SafeLoader):
    """Takes OpenCV's matrices for the mappings that they are."""


def _mapping(loader: Any, node: Any) -> Any:
    return loader.construct_mapping(node, deep=True)


_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _mapping)


def read_calibration(path: Path, width: int, height: int) -> tuple[Intrinsics, float]:
    """The lens for an image of this size, and the file's `units_per_metre`, or 0."""
    try:
        fields = _camera(_plain(_parse(path.read_text("utf-8-sig").strip())), [width, height])
        info = _camera_info(fields)
        units = float(fields.get("unitspermetre", 0))
        if "unitspermetre" in fields and not 0 < units < math.inf:
            raise ValueError("units_per_metre must be above 0")
    except OSError as error:
        raise SesameError(f"cannot read {path}: {error.strerror}", ErrorCode.BAD_IMAGE) from error
    except (yaml.YAMLError, cv2.error, ValueError, TypeError, AttributeError) as error:
        cause = f"{path} is not a usable calibration: {error}"
        raise SesameError(cause, ErrorCode.BAD_IMAGE) from error
    return to_intrinsics(info, width, height), units


def _parse(text: str) -> Any:
    if text.startswith("{"):
        return json.loads(text)
    if text.startswith("<"):
        storage = cv2.FileStorage()
        storage.open(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return _content(storage.root())
    # OpenCV's first line, "%YAML:1.0", is not YAML.
    return next(yaml.load_all(re.sub(r"(?m)^%YAML.*", "", text), _Loader), None)


def _content(node: Any) -> Any:
    if node.isMap():
        return {key: _content(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
    if node.isSeq():
        return [_content(node.at(index)) for index in range(node.size())]
    return node.string() if node.isString() else node.real()


def _plain(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise ValueError("it has no 3x3 camera_matrix or k")
    return {re.sub(r"[\s_-]", "", str(key).lower()): value for key, value in fields.items()}


def _camera(fields: dict[str, Any], size: list[int]) -> dict[str, Any]:
    """Of Kalibr's chain, the only camera, or the only one with this resolution."""
    chain = {key: _plain(each) for key, each in fields.items() if re.fullmatch(r"cam\d+", key)}
    fitting = [each for each in chain.values() if len(chain) == 1 or each.get("resolution") == size]
    if chain and len(fitting) != 1:
        raise ValueError(f"the image could be from {' or '.join(chain)}: keep only its own camera")
    return fields | fitting[0] if chain else fields


def _numbers(fields: dict[str, Any], *keys: str) -> np.ndarray:
    value: Any = next((fields[key] for key in keys if key in fields), [])
    return np.array(value.get("data", []) if isinstance(value, dict) else value, float).ravel()


def _camera_info(fields: dict[str, Any]) -> SimpleNamespace:
    sides = [fields.get(f"image{side}", fields.get(side, 0)) for side in ("width", "height")]
    width, height = map(int, stated if (stated := _numbers(fields, *_SIZE)).size == 2 else sides)
    coefficients, model = _distortion(fields)
    roi = dict.fromkeys(("x_offset", "y_offset", "width", "height"), 0) | fields.get("roi", {})
    return SimpleNamespace(
        k=_matrix(fields),
        p=np.resize(_numbers(fields, "p", "projectionmatrix"), 12),
        d=coefficients,
        distortion_model=model,
        width=width,
        height=height,
        roi=SimpleNamespace(**roi),
    )


def _matrix(fields: dict[str, Any]) -> np.ndarray:
    if (model := str(fields.get("cameramodel", "pinhole")).lower()) != "pinhole":
        raise ValueError(f"the camera model {model!r} is not supported: use a rectified image")
    if (listed := _numbers(fields, "intrinsics")).size == 4:
        fx, fy, cx, cy = listed
        return np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    if (matrix := _numbers(fields, *_MATRIX)).size != 9:
        raise ValueError("it has no 3x3 camera_matrix or k")
    is_by_columns = matrix[6:8].any()  # as Open3D and MATLAB store it
    return matrix.reshape(3, 3).T.ravel() if is_by_columns else matrix


def _distortion(fields: dict[str, Any]) -> tuple[np.ndarray, str]:
    keys = list(filter(_DISTORTION.fullmatch, fields))
    unread = [key for key in fields if re.search(r"distort(?!ionmodel)|coef|^[dk]\d$", key)]
    if unread and not keys:
        raise ValueError(f"its {unread[0]} cannot be read: give distortion_coefficients")
    coefficients = _numbers(fields, *keys)
    model = str(fields.get("distortionmodel") or "").strip().lower()
    if "fisheyemodel" in fields:  # from OpenCV's calibration sample
        model = "equidistant" if fields["fisheyemodel"] else "plumb_bob"
    if not model and len(coefficients) == 4 and coefficients.any():
        raise ValueError(
            "four coefficients could be a fisheye's or a pinhole's: "
            "add distortion_model, equidistant or plumb_bob"
        )
    return coefficients, _MODELS.get(model, model)
