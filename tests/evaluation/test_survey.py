"""A robot's own camera bags, as recorders write them."""

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from helpers import evaluate
from sesame_ros.data import datasets
from sesame_ros.data.bag_files import IMAGE, Bag, typestore
from sesame_ros.data.bag_writer import image_message
from sesame_ros.data.rgbd_bags import Recording
from sesame_ros.errors import DataError
from sesame_ros.evaluation.survey import _frames, camera_topic, read_questions
from sesame_ros.vision.images import read_image

EPOCH = 1798312002645962378
GREY = np.full((48, 64, 3), 128, np.uint8)


def record(path, encodings, seconds=(0,), pixels=GREY):
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC) if is_ros1 else typestore()
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9) as writer:
        for topic, encoding in encodings.items():
            connection = writer.add_connection(topic, IMAGE, typestore=store)
            for time in (EPOCH + round(second * 1e9) for second in seconds):
                (message := image_message(pixels, time)).encoding = encoding
                data = typestore().serialize_cdr(message, IMAGE)
                data = typestore().cdr_to_ros1(data, IMAGE) if is_ros1 else data
                writer.write(connection, time, data)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", ["drive", "drive.bag"])
def test_questions_over_a_cameras_bag(trained, shapes_data, tmp_path, name):
    pixels = read_image(datasets.load(shapes_data, split="train")[0].photo)
    bag = record(tmp_path / name, {"/eye/image_raw": "rgb8"}, np.arange(5) / 2, pixels)
    (questions := tmp_path / "questions.txt").write_text("find red box\nfind blue box\n")
    status, scores = evaluate(bag, tmp_path, trained, "--questions", questions)
    assert status == 0
    assert scores["by_question"] == {"find red box": {"FOUND": 3}, "find blue box": {"ABSENT": 3}}
    assert len(list(tmp_path.glob("overlays/*.jpg"))) == 6


@pytest.mark.parametrize(
    ("encodings", "chosen"),
    [
        ({"/depth_camera/color/image_raw": "rgb8", "/oak/stereo/image_raw": "16UC1"}, 0),
        ({"/infra1/image": "mono8", "/eye/image": "bayer_rggb8", "/range": "32FC1"}, 1),
        ({"/depth/image": "mono16", "/left/image": "mono8"}, 1),
    ],
)
def test_the_camera_is_chosen_by_its_encoding(tmp_path, encodings, chosen):
    assert camera_topic(Bag(record(tmp_path / "bag", encodings)), "") == list(encodings)[chosen]


def test_two_colour_cameras_need_a_choice(tmp_path):
    bag = Bag(record(tmp_path / "bag", {"/left": "rgb8", "/right": "bgr8"}))
    assert camera_topic(bag, "right") == "/right"
    with pytest.raises(DataError, match="--image-topic"):
        camera_topic(bag, "")


@pytest.mark.parametrize(("rate", "jitter", "stride"), [(1, 0, 1), (1, 0.02, 1), (30, 0.002, 30)])
def test_every_second_means_each_second(tmp_path, rate, jitter, stride):
    seconds = np.arange(4 * rate) / rate + jitter * (-1) ** np.arange(4 * rate)
    bag = Bag(record(tmp_path / "bag", {"/eye": "rgb8"}, seconds))
    assert [each.number for each in _frames(Recording(bag, "/eye").frames(), 1.0)] == [
        0,
        stride,
        2 * stride,
        3 * stride,
    ]


def test_an_intact_bag_is_never_called_corrupt(tmp_path):
    about = record(tmp_path / "bag", {"/eye": "rgb8"}) / "metadata.yaml"
    about.write_text(about.read_text().replace("identifier: sqlite3", "identifier: other"))
    for path, words in [("bag", "cannot be read here"), ("bga", "not exist"), ("", "no metadata")]:
        with pytest.raises(DataError, match=words) as raised:
            Bag(tmp_path / path)
        assert " corrupt" not in str(raised.value)


def test_questions_as_people_save_them(tmp_path):
    (path := tmp_path / "q.txt").write_bytes(b"\xef\xbb\xbf the  mug \r\n\r\n# later\rthe can")
    assert read_questions(path) == ["the mug", "the can"]
    path.write_text("the mug", "utf-16")
    with pytest.raises(DataError, match="UTF-8"):
        read_questions(path)
