"""Calibration files as ROS, OpenCV and Kalibr write them."""

import json

import cv2
import numpy as np
import pytest

from sesame_ros.data.calibration import read_calibration
from sesame_ros.errors import SesameError

K = np.array([[500, 0, 319.5], [0, 480, 239.5], [0, 0, 1]])
D = np.array([-0.2, 0.05, 1e-5, 0, 0.01])
KALIBR = """cam{}:
  camera_model: pinhole
  distortion_coeffs: [-0.2, 0.05, 1e-05, 0.01]
  distortion_model: radtan
  intrinsics: [500, 480, 319.5, 239.5]
  resolution: [640, 480]
"""


def read(path, text=None, size=(640, 480)):
    if text is not None:
        path.write_text(text)
    lens, _ = read_calibration(path, *size)
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((500 / 640, 1, 0.5, 0.5))
    return lens


def opencv(path, **fields):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in ({"image_width": 640, "image_height": 480} | fields).items():
        storage.write(name, value)
    storage.release()
    return path


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize(
    "keys", ["camera_matrix distortion_coefficients", "cameraMatrix dist_coeffs", "K D", "mtx dist"]
)
def test_opencvs_files_at_another_resolution(tmp_path, suffix, keys):
    fields = dict(zip(keys.split(), (K, D[:, None]), strict=True))
    lens = read(opencv(tmp_path / f"camera.{suffix}", **fields), size=(320, 240))
    assert lens.distortion[:5] == pytest.approx(D) and not lens.fisheye


def test_opencvs_fisheye(tmp_path):
    path = opencv(tmp_path / "camera.xml", K=K, D=D[None, :4], fisheye_model=1)
    assert read(path).fisheye


def test_opencvs_old_first_line(tmp_path):
    matrix = f"K: !!opencv-matrix\n  rows: 3\n  cols: 3\n  dt: d\n  data: {K.ravel().tolist()}"
    assert read(tmp_path / "camera.yml", f"%YAML:1.0\n{matrix}").distortion == ()


@pytest.mark.parametrize("model", ["radtan", "equidistant"])
def test_kalibrs_chain_gives_the_camera_of_that_resolution(tmp_path, model):
    other = KALIBR.format(0).replace("640, 480", "752, 480").replace("500", "300")
    lens = read(tmp_path / "camchain.yaml", other + KALIBR.format(1).replace("radtan", model))
    assert lens.distortion[:4] == (-0.2, 0.05, 1e-5, 0.01)
    assert lens.fisheye == (model == "equidistant")


def test_a_matrix_by_columns_and_a_region_of_interest(tmp_path):
    read(tmp_path / "open3d.json", json.dumps({"intrinsic_matrix": K.T.ravel().tolist()}))
    roi = {"x_offset": 320, "y_offset": 240, "width": 640, "height": 480, "do_rectify": False}
    k = [500, 0, 639.5, 0, 480, 479.5, 0, 0, 1]
    read(tmp_path / "info.json", json.dumps({"k": k, "width": 1280, "height": 960, "roi": roi}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KALIBR.format(0) + KALIBR.format(1), "from cam0 or cam1"),
        (KALIBR.format(0).replace("pinhole", "omni"), "'omni' is not supported"),
        (KALIBR.format(0).replace("radtan", "fov"), "'fov' is not supported"),
        (f"K: {K.tolist()}\nD: [0.1, 0, 0, 0]", "a fisheye's or a pinhole's"),
        (f"K: {K.tolist()}\nRadialDistortion: [0.1, 0]", "radialdistortion cannot be read"),
        ("<opencv_storage><K>", "not a usable calibration"),
        ("", "no 3x3"),
    ],
)
def test_what_could_give_a_wrong_position_is_refused(tmp_path, text, cause):
    with pytest.raises(SesameError, match=cause):
        read(tmp_path / "camera", text)
