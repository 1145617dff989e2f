"""`sesame search` on bags whose tf is not as simple as one robot's, with stamped optical frames."""

import json
from dataclasses import replace

import numpy as np
import pytest
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from blobs import BlobEngine
from rooms import SECOND, header, link, message, mug, recording, serialised, sweep, write_bag
from sesame_ros.cli import main
from sesame_ros.data.bag_files import TF, typestore
from sesame_ros.vision.poses import pose_of
from sesame_ros.vision.upright import Roll

RED = mug(-0.8, 0, "red")
VIEWS = [([RED], pose) for pose in sweep()[:3]]
ELSEWHERE = [([], pose) for pose in sweep()[4:]]


@pytest.fixture
def search(monkeypatch, capsys, caplog):
    for user in ("evaluation.jobs", "engines.loading"):
        monkeypatch.setattr(f"sesame_ros.{user}.load_engine", lambda options: BlobEngine())

    def position(bag, *flags):
        """Or else what it said."""
        status = main(["search", str(bag), "the red thing", "--json", *flags])
        out, error = capsys.readouterr()
        if status:
            return error + caplog.text
        (found,) = json.loads(out)["instances"]
        return found["position"]

    return position


def near(centre):
    return pytest.approx(centre, abs=0.015)


def two_robots(camera, ours, theirs):
    for (topic, own), (_, other) in zip(recording(VIEWS), recording(ELSEWHERE), strict=True):
        if "/tf" in topic:
            yield from ((ours + topic, own), (theirs + topic, other))
        else:
            yield camera + topic, own


@pytest.mark.parametrize("namespaces", [("/a", "/a", "/b"), ("/b", "/b", ""), ("", "", "/b")])
def test_another_robots_tf_is_left_out(search, tmp_path, namespaces):
    assert search(write_bag(tmp_path / "bag", two_robots(*namespaces))) == near(RED.centre)


def test_it_asks_whose_tf_where_the_names_do_not_tell(search, tmp_path):
    bag = write_bag(tmp_path / "bag", two_robots("", "/a", "/b"))
    assert "--tf-topic" in search(bag)
    assert search(bag, "--tf-topic", "/a/tf") == near(RED.centre)


def test_one_robots_tf_may_be_on_several_topics(search, tmp_path):
    messages = ((topic.replace("/tf_", "/driver/tf_"), it) for topic, it in recording(VIEWS))
    assert search(write_bag(tmp_path / "bag", messages)) == near(RED.centre)


def test_ros_1s_older_message_is_read(search, tmp_path):
    old, kind = get_typestore(Stores.ROS1_NOETIC), "tf/msg/tfMessage"
    old.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", kind))
    with Writer(tmp_path / "old.bag") as bag:
        topics = {}
        for count, (topic, content) in enumerate(recording(VIEWS), 1):
            own = content.__msgtype__
            if topic not in topics:
                topics[topic] = bag.add_connection(topic, kind if own == TF else own, typestore=old)
            data = typestore().cdr_to_ros1(serialised(content), own)
            bag.write(topics[topic], count * SECOND // 4, data)
    assert search(tmp_path / "old.bag") == near(RED.centre)


def restamped(views, change):
    for topic, content in recording(views):
        yield topic, content if "/tf" in topic else replace(content, header=change(content.header))


def test_images_stamped_with_the_body_frame_are_placed(search, tmp_path):
    messages = restamped(VIEWS, lambda it: replace(it, frame_id="base_link"))
    assert search(write_bag(tmp_path / "bag", messages)) == near(RED.centre)


@pytest.mark.parametrize("baseline", [0, 0.03, None])
def test_depth_from_another_lens_is_refused(search, tmp_path, baseline):
    def messages():
        for topic, content in recording(VIEWS):
            if topic == "/tf_static" and baseline is not None:
                content.transforms.append(
                    link("optical", "ir", pose_of([baseline, 0, 0], [0, 0, 0, 1]))
                )
            if "depth" in topic:
                content.header = replace(content.header, frame_id="ir")
            yield topic, content

    result = search(write_bag(tmp_path / "bag", messages()))
    assert result == near(RED.centre) if baseline == 0 else "aligned to the image" in result


def test_images_with_no_stamp_are_placed_only_if_the_robot_stands_still(search, tmp_path):
    moving, still = (
        write_bag(tmp_path / name, restamped(views, lambda it: header(0, it.frame_id)))
        for name, views in (("moving", VIEWS), ("still", VIEWS[:1] + VIEWS[1:2] * 8))
    )
    assert "no stamp" in search(moving) and search(still) == near(RED.centre)


def test_a_correction_after_the_last_image_counts(search, tmp_path):
    def corrected():
        for topic, content in recording(VIEWS + VIEWS[-1:]):
            if topic == "/tf":
                base, odom = content.transforms[0], np.eye(4)
                odom[1, 3] = base.header.stamp.sec == 103
                base.header.frame_id = "odom"
                links = [base, link("map", "odom", odom, base.header.stamp.sec * SECOND)]
                yield topic, message("tf2_msgs/TFMessage", transforms=links)
            elif "/tf" in topic or content.header.stamp.sec < 103:
                yield topic, content

    assert search(write_bag(tmp_path / "bag", corrected())) == near(np.add(RED.centre, (0, 1, 0)))


def test_a_survey_shows_the_model_an_upright_picture(search, tmp_path, monkeypatch):
    shown, answer = [], BlobEngine._answer
    monkeypatch.setattr(
        BlobEngine, "_answer", lambda *given: shown.append(given[1].image) or answer(*given)
    )
    (tmp_path / "asked.txt").write_text("the red thing\n")
    boxes = []
    for quarters in (0, 2):
        views = [([RED], Roll(quarters).pose(sweep()[0]))]
        bag, out = write_bag(tmp_path / f"{quarters}", recording(views)), tmp_path / f"o{quarters}"
        flags = "--questions", tmp_path / "asked.txt", "--out", out, "--model", "small"
        assert main(list(map(str, ["eval", bag, *flags]))) == 0
        boxes.append(json.loads((out / "answers.jsonl").read_text())["instances"][0]["bbox"])
    x, y, width, height = boxes[0]
    assert boxes[1] == [320 - x - width, 240 - y - height, width, height]
    assert np.array_equal(*(each[..., 0] > 200 for each in (shown[0], shown[-1])))
