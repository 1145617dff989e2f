"""`sesame search` and `sesame ask --depth`, from files."""

import json

import numpy as np
import pytest
import yaml
from PIL import Image

from blobs import BlobEngine
from rooms import SECOND, mug, recording, render, sweep, write_bag
from sesame_ros.cli import main
from sesame_ros.data.bag_files import Bag
from sesame_ros.data.rgbd_bags import Recording, depth_topics
from sesame_ros.vision.poses import moved

RED, COLOUR = mug(-0.8, 0, "red"), "/camera/color/image_raw"
VIEWS = [([RED], pose) for pose in sweep()]


@pytest.fixture
def sesame(monkeypatch, capsys):
    for user in ("evaluation.jobs", "engines.loading"):
        monkeypatch.setattr(f"sesame_ros.{user}.load_engine", lambda options: BlobEngine())
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("walk") / "bag", recording(VIEWS))


def test_a_bag_is_searched_drawn_and_saved(sesame, bag, tmp_path):
    files = "--picture", tmp_path / "room.png", "--save", tmp_path / "room.memory"
    status, out, _ = sesame("search", bag, "the red thing", "the blue thing", "--json", *files)
    found, denied = map(json.loads, out.splitlines())
    (instance,) = found["instances"]
    assert status == 0 and (denied["outcome"], denied["views_checked"]) == ("ABSENT", 7)
    assert instance["position"] == pytest.approx(RED.centre, abs=0.01)
    assert (instance["frame"], instance["id"]) == ("map", 1) and instance["last_seen"] >= 101
    assert (np.array(Image.open(files[1])) == (40, 220, 110)).all(2).any()
    again = json.loads(sesame("search", files[3], "the red thing", "--json")[1])
    assert again["instances"] == [instance]


def test_the_step_sets_how_many_views_are_kept(sesame, bag):
    out = sesame("search", bag, "the blue thing", "--json", "--step", 50, 180)[1]
    assert json.loads(out)["views_checked"] == 1
    status, _, error = sesame("search", bag, "the blue thing", "--step", 0, 20)
    assert status == 1 and "--step" in error


def test_a_moving_target_frame_is_taken_where_the_bag_ends(sesame, bag):
    out = sesame("search", bag, "the red thing", "--json", "--target-frame", "optical")[1]
    expected = moved(RED.centre, np.linalg.inv(sweep()[-1]))
    assert json.loads(out)["instances"][0]["position"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("missing", "cause"), [("/tf", "no tf"), ("depth", "--depth-topic")])
def test_a_bag_that_lacks_something_says_what(sesame, tmp_path, missing, cause):
    messages = (each for each in recording(VIEWS[:2]) if missing not in each[0])
    status, _, error = sesame("search", write_bag(tmp_path / "bag", messages), "the mug")
    assert status == 1 and cause in error


def test_a_bag_that_loops_gives_each_frame_its_own_pose_and_depth(tmp_path):
    bag = Bag(write_bag(tmp_path / "bag", [*recording(VIEWS[:4]), *recording(VIEWS[4:])]))
    frames = list(Recording(bag, COLOUR, *depth_topics(bag, COLOUR)).frames("map"))
    assert [each.stamp // SECOND for each in frames] == [100, 101, 102, 103, 100, 101, 102]
    assert np.array([each.pose for each in frames]) == pytest.approx(np.array(sweep()), abs=1e-6)
    assert not any(each.offset(each.depth) for each in frames)


def test_a_survey_has_positions(sesame, bag, tmp_path):
    (tmp_path / "asked.txt").write_text("the red thing\n")
    flags = "--questions", tmp_path / "asked.txt", "--target-frame", "map", "--model", "small"
    assert sesame("eval", bag, "--out", tmp_path / "out", *flags)[0] == 0
    rows = map(json.loads, (tmp_path / "out/answers.jsonl").read_text().splitlines())
    assert list(rows)[1]["instances"][0]["position"] == pytest.approx(RED.centre, abs=0.01)


@pytest.mark.parametrize("form", ["yaml", "json", "bad"])
def test_ask_takes_depth_and_a_calibration(sesame, tmp_path, form):
    image, depth, _ = render([RED], pose := sweep()[1])
    k, units = [320, 0, 159.5, 0, 320, 119.5, 0, 0, 1], 5000 if form == "json" else 1000
    texts = {
        "yaml": yaml.safe_dump({"image_width": 320, "camera_matrix": {"data": k}}),
        "json": json.dumps({"k": [k[:3], k[3:6], k[6:]], "units_per_metre": units}),
        "bad": "fx: 320",
    }
    paths = [tmp_path / name for name in ("image.png", "depth.png", "camera")]
    Image.fromarray(image).save(paths[0])
    Image.fromarray(np.round(depth.metres * units).astype(np.uint16)).save(paths[1])
    paths[2].write_text(texts[form], newline="\r\n")
    flags = "--depth", paths[1], "--camera", paths[2], "--json"
    status, out, error = sesame("ask", paths[0], "the red thing", *flags)
    if form == "bad":
        assert status == 1 and "camera_matrix" in error
        return
    (instance,) = json.loads(out)["instances"]
    assert moved(np.array(instance["position"]), pose) == pytest.approx(RED.centre, abs=0.01)
    assert instance["size"] == pytest.approx([0.1, 0.09, 0.09], abs=0.012)
