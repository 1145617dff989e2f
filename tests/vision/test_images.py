import cv2
import numpy as np
import pytest
from PIL import Image

from disks import full_disk
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.vision.images import check_size, read_header, read_image, to_8_bit, write_image
from sesame_ros.vision.samples import COFFEE

RGB = cv2.resize(COFFEE.read(), (192, 128))
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 15, 16])
@pytest.mark.parametrize("picture", [RGB, GREY])
def test_deep_samples_look_the_same_whatever_their_range_and_hot_pixels(bits, picture):
    deep = picture.astype(np.uint16) << bits - 8
    deep[0] = 65535
    deep[1, :8].T[...] = np.linspace(20000, 60000, 8)
    assert np.array_equal(to_8_bit(deep)[2:], picture[2:])


def test_floats_and_a_thermal_cameras_narrow_band():
    assert np.abs(to_8_bit(GREY / np.float32(255)).astype(int) - GREY).max() <= 1
    thermal = to_8_bit(29000 + 4 * GREY.astype(np.uint16))
    assert np.abs(thermal.astype(int) - GREY).mean() < 15


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
@pytest.mark.parametrize("bits", [12, 16])
def test_colour_files_of_more_than_8_bits(tmp_path, name, bits):
    cv2.imwrite(str(tmp_path / name), RGB[..., ::-1].astype(np.uint16) << bits - 8)
    assert np.array_equal(read_image(tmp_path / name), RGB)


def test_a_sliver_is_refused_as_a_frame_but_not_as_a_mask(tmp_path):
    write_image(tmp_path / "thin.png", np.zeros((1, 5000, 3), np.uint8))
    with pytest.raises(SesameError, match=r"5000x1.* at most 20 times") as raised:
        read_image(tmp_path / "thin.png")
    assert raised.value.code is ErrorCode.BAD_IMAGE
    check_size(5000, 1)


def test_a_file_is_turned_upright(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    smooth = cv2.GaussianBlur(RGB, (0, 0), 2)  # so that JPEG loses little
    Image.fromarray(np.rot90(smooth)).save(tmp_path / "turned.jpg", exif=exif, quality=95)
    assert np.abs(read_image(tmp_path / "turned.jpg").astype(int) - smooth).mean() < 3


@pytest.mark.parametrize("pixels", [GREY, GREY.astype("u2") << 8, GREY.astype("u2") << 4])
def test_grey_files_of_any_depth(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "grey.png")
    assert np.array_equal(read_image(tmp_path / "grey.png"), np.dstack([GREY] * 3))


def test_what_is_transparent_becomes_white(tmp_path):
    Image.fromarray(np.dstack([RGB, np.uint8(255) * (GREY > 100)])).save(tmp_path / "alpha.png")
    expected = np.where(GREY[..., None] > 100, RGB, 255)
    assert np.array_equal(read_image(tmp_path / "alpha.png"), expected)


def test_a_phones_heic_is_read_upright(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    smooth = cv2.GaussianBlur(RGB, (0, 0), 2)
    Image.fromarray(np.rot90(smooth)).save(
        path := tmp_path / "IMG.HEIC", exif=exif.tobytes(), quality=95
    )
    assert np.abs(read_image(path).astype(int) - smooth).mean() < 3
    assert read_header(path)[:2] == (192, 128)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(SesameError, match="cannot read"):
        read_image(path)


def test_a_full_disk_leaves_the_old_image(tmp_path):
    write_image(tmp_path / "a.png", RGB[:8, :8])
    with full_disk(1000), pytest.raises(OSError, match=r"a\.png"):
        write_image(tmp_path / "a.png", RGB)
    assert np.array_equal(read_image(tmp_path / "a.png"), RGB[:8, :8])
