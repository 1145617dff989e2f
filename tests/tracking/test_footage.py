"""Videos and folders as cameras leave them: turned, unevenly timed, damaged or cut short."""

from fractions import Fraction

import av
import numpy as np
import pytest

from sesame_ros.data.video import write_video
from sesame_ros.errors import DataError
from sesame_ros.tracking import footage
from sesame_ros.vision.images import write_image

KINDS = [("avi", "mjpeg"), ("mp4", "libx264"), ("mkv", "libx264"), ("webm", "libvpx")]


def picture(number):
    """Its left half's grey tells its number."""
    image = np.random.default_rng(number).integers(256, size=(48, 64, 3), dtype=np.uint8)
    image[:, :32] = 10 * number
    return image


def film(path, codec, tenths=range(20), rotation=0, spoil=None):
    with av.open(
        str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}
    ) as container:
        stream = container.add_stream(codec, 10, width=64, height=48)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for number, tenth in enumerate(tenths):
            frame = av.VideoFrame.from_ndarray(picture(number), format="rgb24")
            frame.pts, frame.time_base = tenth, Fraction(1, 10)
            for packet in stream.encode(frame):
                if packet.pts == spoil:
                    packet.update(bytes(packet.size))
                container.mux(packet)
        container.mux(stream.encode(None))
    return footage.from_video(path)


def number_of(shot):
    return round(shot.image[:, :16].mean() / 10)


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_each_frame_has_its_own_time(tmp_path, suffix, codec):
    video = film(tmp_path / f"a.{suffix}", codec, [0, 1, 2, 9, 10, 30])
    shots = list(video.shots())
    assert [shot.time for shot in shots] == pytest.approx([0, 0.1, 0.2, 0.9, 1, 3])
    assert (list(map(number_of, shots)), video.problems) == (list(range(6)), [])


def test_a_stream_with_no_stamps_is_timed_by_its_rate(tmp_path):
    video = film(tmp_path / "a.h264", "libx264", range(3))
    assert [shot.time * video.rate for shot in video.shots()] == pytest.approx([0, 1, 2])
    assert not video.problems


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phones_video_is_turned_upright(tmp_path, rotation):
    shot = next(film(tmp_path / "a.mp4", "libx264", range(2), rotation).shots())
    assert np.rot90(shot.image, -rotation // 90)[:, :24].max() < 20


def test_frames_after_a_damaged_one_keep_their_names_and_times(tmp_path):
    video = film(tmp_path / "a.avi", "mjpeg", range(6), spoil=3)
    seen = [(int(shot.name), round(shot.time * 10), number_of(shot)) for shot in video.shots()]
    assert seen == [(number,) * 3 for number in (0, 1, 2, 4, 5)]
    assert video.problems == ["left out 1 of the frames: frame 3 is damaged"]


@pytest.mark.parametrize(("suffix", "codec"), KINDS)
def test_a_video_that_is_cut_short_says_so(tmp_path, suffix, codec):
    video = film(path := tmp_path / f"a.{suffix}", codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert 2 < len(list(video.shots())) < 20
    assert "is cut short" in video.problems[-1]


def test_a_folders_unreadable_image_is_left_out(tmp_path):
    (tmp_path / "1.jpg").touch()
    with pytest.raises(DataError, match=r"no frame can be read.*1\.jpg"):
        next(footage.from_folder(tmp_path).shots())
    for name in ("0.png", "2.HEIC"):
        write_image(tmp_path / name, picture(0))
    folder = footage.from_folder(tmp_path)
    assert [(shot.name, shot.time) for shot in folder.shots()] == [("0", 0), ("2", 0.2)]
    assert "1.jpg" in folder.problems[0]


def test_a_written_video_keeps_its_times_whatever_its_frames_sizes(tmp_path):
    frames = [(0, picture(1)[:47]), (0.004, picture(2)), (2.5, picture(3)[:20])]
    write_video(tmp_path / "a.mp4", frames, 29.97)
    shots = list(footage.from_video(tmp_path / "a.mp4").shots())
    assert [(round(s.time, 4), number_of(s)) for s in shots] == [(0, 1), (0.004, 2), (2.5, 3)]
