from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.messages.camera import to_metres, to_rgb
from sesame_ros.vision.samples import COFFEE

RGB = cv2.GaussianBlur(cv2.resize(COFFEE.read(), (96, 64)), (0, 0), 2)
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
ALPHA = np.full_like(GREY, 255)


def message(pixels, encoding, padding=0, **changes):
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    fields = {"height": 64, "width": 96, "step": rows.shape[1], "is_bigendian": False}
    return SimpleNamespace(**fields | changes, encoding=encoding, data=rows.tobytes())


def bayer(order):
    mosaic = np.empty_like(GREY)
    for place, colour in enumerate(order):
        cell = slice(place // 2, None, 2), slice(place % 2, None, 2)
        mosaic[cell] = RGB[..., "rgb".index(colour)][cell]
    return mosaic


def planar(order):
    planes = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420)
    return np.vstack([planes[:64], planes[64:].reshape(2, -1)[order].T.reshape(32, 96)])


ENCODINGS = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "8UC3": RGB[..., ::-1],
    "rgba8": np.dstack([RGB, ALPHA]),
    "bgra8": np.dstack([RGB[..., ::-1], ALPHA]),
    "mono8": GREY,
    "mono16": GREY.astype(np.uint16) << 8,
    "yuv422": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY),
    "uyvy": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_UYVY),
    "yuv422_yuy2": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2),
    "yuyv": cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_YUY2),
    "nv12": planar([0, 1]),
    "nv21": planar([1, 0]),
    **{f"bayer_{order}8": bayer(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
}


def distance(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(padding=st.integers(1, 33))
def test_each_encoding_gives_the_picture_whatever_the_padding(encoding, padding):
    plain = to_rgb(message(ENCODINGS[encoding], encoding))
    assert distance(plain, GREY[..., None] if "mono" in encoding else RGB) < 3
    assert np.array_equal(to_rgb(message(ENCODINGS[encoding], encoding, padding)), plain)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_frames(suffix):
    data = cv2.imencode(suffix, RGB[..., ::-1])[1].tobytes()
    assert distance(to_rgb(SimpleNamespace(format=suffix[1:], data=data)), RGB) < 3


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (message(RGB, "rgb8", width=1920, step=3840), "step 3840 .* width 1920"),
        (message(RGB, "rgb8", height=65), "bytes"),
        (message(RGB, "rgb8", width=0), "empty"),
        (message(RGB, "rgb8", width=10**4, height=10**4), "64 megapixels"),
        (message(RGB, "h264"), "h264"),
        (message(GREY.astype("f4"), "32FC1"), "depth"),
        (SimpleNamespace(format="jpeg", data=b"not a picture"), "compressed"),
    ],
)
def test_a_bad_frame_is_named(bad, words):
    with pytest.raises(SesameError, match=words) as raised:
        to_rgb(bad)
    assert raised.value.code is ErrorCode.BAD_IMAGE


def test_depth_units_follow_the_encoding():
    for depth in (
        message(np.full((64, 96), 800, "<u2"), "16UC1"),
        message(np.full((64, 96), 800, ">u2"), "16UC1", 3, is_bigendian=True),
        message(np.full((64, 96), 0.8, "f4"), "32FC1"),
    ):
        assert np.allclose(to_metres(depth, 96, 64), 0.8)
    with pytest.raises(SesameError, match="mono8"):
        to_metres(message(GREY, "mono8"), 96, 64)
