"""Compressed transports, deep samples, and geometry that cannot be trusted."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.errors import SesameError
from sesame_ros.messages.camera import to_intrinsics, to_metres, to_rgb
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.samples import COFFEE

RGB = cv2.GaussianBlur(cv2.resize(COFFEE.read(), (96, 64)), (0, 0), 2)
BGR, DEEP = RGB[..., ::-1], RGB.astype(np.uint16) << 4
MOSAIC = np.where(np.indices((64, 96)).sum(0) % 2, RGB[..., 1], RGB[..., 0])
MOSAIC[1::2, 1::2] = RGB[1::2, 1::2, 2]
CUP = np.zeros((480, 640), bool)
CUP[380:440, 540:600] = True


def raw(values, encoding):
    height, width = values.shape[:2]
    about = {"height": height, "width": width, "step": values[0].nbytes, "is_bigendian": 0}
    return SimpleNamespace(**about, encoding=encoding, data=values.tobytes())


def packed(values, name, header=b""):
    data = cv2.imencode(".jpg" if "jpeg" in name else ".png", values)[1].tobytes()
    return SimpleNamespace(format=name, data=header + data)


def info(fx=500, cx=319.5, cy=239.5, size=(640, 480), d=(), model="plumb_bob"):
    return SimpleNamespace(
        width=size[0], height=size[1], k=[fx, 0, cx, 0, fx, cy, 0, 0, 1], p=[0] * 12, d=d,
        distortion_model=model, roi=SimpleNamespace(width=0, height=0, x_offset=0, y_offset=0),
    )  # fmt: skip


def located(depth, camera=None, rectified=False):
    answer = Answer(Outcome.FOUND, instances=[Instance("cup", 1.0, CUP)])
    locate(answer, to_metres(depth, 640, 480), to_intrinsics(camera or info(), 640, 480, rectified))
    return answer.instances[0], answer.warnings


@pytest.mark.parametrize(
    ("sent", "encoding", "stored", "packing"),
    [
        (RGB, "rgb8", BGR, "jpeg compressed bgr8"),
        (RGB, "rgb8", RGB, "png compressed rgb8"),
        (np.dstack([BGR, 0 * MOSAIC]), "bgra8", np.dstack([BGR, 0 * MOSAIC]), "png compressed"),
        (DEEP, "rgb16", DEEP[..., ::-1], "png compressed bgr16"),
        (DEEP[..., 0], "mono16", DEEP[..., 0], "png compressed "),
        (MOSAIC, "bayer_rggb8", MOSAIC, "jpeg compressed "),
        (MOSAIC, "bayer_rggb8", BGR, "jpeg compressed bgr8"),
        (MOSAIC, "bayer_gbrg8", MOSAIC, "png compressed mono8"),
        (MOSAIC.astype("u2") << 4, "bayer_rggb16", MOSAIC.astype("u2") << 4, "png compressed "),
    ],
)
def test_a_compressed_topic_gives_the_raw_topics_picture(sent, encoding, stored, packing):
    picture = to_rgb(packed(stored, f"{encoding}; {packing}"))
    assert np.abs(picture - to_rgb(raw(sent, encoding)).astype(int)).mean() < 3


@pytest.mark.parametrize(
    "deep",
    [
        raw(DEEP, "rgb16"),
        raw(np.dstack([DEEP, np.full((64, 96), 65535, "u2")]), "rgba16"),
        raw(np.where(np.arange(96)[:, None] + np.arange(64)[:, None, None], DEEP, 65535), "rgb16"),
        raw(BGR.astype("f4") / 255, "32FC3"),
    ],
)
def test_deep_frames_look_the_same_whatever_their_range(deep):
    assert np.abs(to_rgb(deep) - RGB.astype(int)).mean() < 1


def test_a_sliver_and_a_cut_off_file_are_refused():
    sliver, cut = np.zeros((1, 5000, 3), np.uint8), packed(BGR, "jpeg")
    cut.data = cut.data[:-200]
    for bad in (raw(sliver, "rgb8"), packed(sliver, "png"), cut):
        with pytest.raises(SesameError, match=r"20 times|truncated"):
            to_rgb(bad)


def test_compressed_depth_in_either_unit():
    metres = np.linspace(0.4, 4, 64 * 96, dtype=np.float32).reshape(64, 96)
    gain, shift = 100 * 101, 1 - 100 * 101 / 10  # image_transport's defaults
    for values, name in ((metres * 1000, "16UC1"), (gain / metres + shift, "32FC1")):
        values[0] = 0
        header = struct.pack("<iff", 0, gain, shift)
        depth = packed(values.round().astype("u2"), f"{name}; compressedDepth png", header)
        assert np.allclose(to_metres(depth, 96, 64)[1:], metres[1:], atol=0.002)
        assert not to_metres(depth, 96, 64)[0].any()
        with pytest.raises(SesameError, match="depth"):
            to_rgb(depth)


def rvl(values):
    """One run for each pixel, which is valid though not the shortest."""
    nibbles, previous = "", 0
    for value in values.ravel().tolist():
        change = value - previous
        for number in [0, 1, (change << 1) ^ (change >> 31)] if value else [1, 0]:
            digits = [int(digit) for digit in reversed(f"{number:o}")]
            nibbles += "".join(f"{digit + 8:x}" for digit in digits[:-1]) + str(digits[-1])
        previous = value or previous
    words = np.frombuffer(bytes.fromhex(nibbles + "0" * (-len(nibbles) % 8)), ">u4").astype("<u4")
    data = struct.pack("<iffII", 0, 0, 0, *values.shape[::-1]) + words.tobytes()
    return SimpleNamespace(format="16UC1; compressedDepth rvl", data=data)


@given(arrays(np.uint16, (3, 4), elements=st.just(0) | st.integers(0, 30000)))
def test_run_length_depth(values):
    depth = rvl(values)
    assert np.allclose(to_metres(depth, 4, 3), values / 1000)
    depth.data = depth.data[:-4]
    with pytest.raises(SesameError, match="RVL"):
        to_metres(depth, 4, 3)


def test_saturated_depth_is_no_reading():
    depth = np.full((480, 640), 800, "u2")
    depth[380:416] = 65535
    cup, _ = located(raw(depth, "16UC1"))
    assert (cup.box3d.centre[2], cup.valid_depth_fraction) == pytest.approx((0.8, 0.4))


@pytest.mark.parametrize(
    ("value", "encoding"), [(np.float32(800), "32FC1"), (np.uint16(1), "16UC1")]
)
def test_depth_in_the_wrong_unit_gives_no_pose(value, encoding):
    cup, warnings = located(raw(np.full((480, 640), value), encoding))
    assert cup.box3d is None and "millimetres" in warnings[0]


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (info(250, 160, 120), "another resolution"),
        (info(1000, 640, 480), "another resolution"),
        (info(500, 320, 240, (960, 720)), "another resolution"),
        (info(3.6), "pixels"),
        (info(d=[0.1], model="double_sphere"), "double_sphere"),
    ],
)
def test_implausible_intrinsics_are_refused(camera, cause):
    with pytest.raises(SesameError, match=cause):
        to_intrinsics(camera, 640, 480)


@pytest.mark.parametrize(
    ("model", "d"), [("plumb_bob", [-0.3, 0.1, 0.002, 0, 0]), ("equidistant", [0.05, 0, 0, 0])]
)
def test_the_pose_projects_back_through_the_lens(model, d):
    depth, camera = raw(np.ones((480, 640), "f4"), "32FC1"), info(d=d, model=model)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    centre, k = located(depth, camera)[0].box3d.centre, np.reshape(camera.k, (3, 3))
    pixel = project(centre[None, None], np.zeros(3), np.zeros(3), k, np.array(d, float))[0]
    assert pixel.ravel() == pytest.approx([569.5, 409.5], abs=2)
    assert located(depth, camera, True)[0].box3d.centre == pytest.approx([0.5, 0.34, 1], abs=0.003)
