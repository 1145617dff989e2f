from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from sesame_ros.node import launching
from sesame_ros.node.common.goals import result_seconds
from sesame_ros.node.finder.settings import FinderSettings
from sesame_ros.node.tracker.settings import TrackerSettings
from sesame_ros.options import Options

CONFIG = Path(__file__).parents[2] / "config"


def given(**changes):
    return {name: default for name, (default, _) in launching.arguments(CONFIG).items()} | changes


def test_only_what_is_given_overrides_the_file():
    assert launching.overrides(given()) == {}
    typed = launching.overrides(given(objects=" 2024 ", look_ahead="True", autostart="0"))
    assert typed == {"objects": "2024", "look_ahead": True, "autostart": False}


def test_the_file_and_the_arguments_name_the_nodes_parameters():
    defaults = {each.name: each.default for each in (*fields(Options), *fields(FinderSettings))}
    listed = yaml.safe_load(launching.params_file(given()).read_text())["/**"]["ros__parameters"]
    assert listed == defaults
    assert {*launching.TEXT_PARAMETERS, *launching.FLAG_PARAMETERS} - {*listed} == {"use_sim_time"}


@pytest.mark.parametrize(
    ("changes", "heard"),
    [
        ({}, {"image": "/eye", "depth": "/far"}),
        ({"compressed": "true"}, {"image/compressed": "/eye/compressed", "depth": "/far"}),
        (
            {"image_topic": "/eye/compressed", "depth_topic": "/far/compressedDepth "},
            {
                "image/compressed": "/eye/compressed",
                "depth/compressedDepth": "/far/compressedDepth",
            },
        ),
    ],
)
def test_one_transport_of_each_topic_is_heard(changes, heard):
    remapped = launching.remappings(given(image_topic="/eye", depth_topic="/far") | changes)
    assert len(remapped) == 5
    used = {name: topic for name, topic in remapped if "unused" not in topic}
    assert used == heard | {"camera_info": "camera_info"}


def test_tracking_starts_the_tracker_with_only_what_it_knows():
    assert list(launching.commands(given())) == ["node"]
    asked = given(tracking="True", model="small", device="cpu", target_frame="map")
    listed = yaml.safe_load(launching.files(asked)["tracker"].read_text())
    parameters = listed["/**"]["ros__parameters"] | launching.overrides(asked, "tracker")
    assert parameters == vars(TrackerSettings(device="cpu", target_frame="map"))


@pytest.mark.parametrize(
    ("heading", "applies"),
    [
        ("/**:", True),
        ("/**/sesame:", True),
        ("/*/left/sesame:", True),
        ("r1:\n left:\n  sesame:", True),
        ("/r1/right/sesame:", False),
        ("sesame:", False),
    ],
)
def test_the_other_nodes_get_what_the_finders_file_names(heading, applies, tmp_path):
    values = "{model: sesame-small, objects: 2024, default_timeout: 1e2, rectified: True, look_ahead: true}"  # noqa: E501
    (file := tmp_path / "mine.yaml").write_text(f"{heading}\r\n    ros__parameters: {values}\r\n")
    asked = given(memory="1", tracking="1", params_file=str(file), namespace="left")
    asked["ros_namespace"] = "/r1"
    meant = {"model": "sesame-small", "objects": "2024", "default_timeout": 100, "rectified": True}
    assert launching.overrides(asked, "memory") == (meant if applies else {})
    assert launching.overrides(asked, "tracker") == ({"rectified": True} if applies else {})


def test_an_argument_beats_the_memorys_file_which_beats_the_finders(tmp_path):
    (own := tmp_path / "own.yaml").write_text("sesame_memory: {ros__parameters: {model: small}}")
    asked = given(memory="true", memory_params_file=str(own))
    assert "model" not in launching.overrides(asked, "memory")
    assert launching.overrides(asked | {"model": "chain-7b"}, "memory")["model"] == "chain-7b"


def test_the_large_image_profile_never_replaces_the_users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    profile = launching.environment({}, CONFIG)["FASTRTPS_DEFAULT_PROFILES_FILE"]
    assert "segment_size" in Path(profile).read_text()
    for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS"):
        assert launching.environment({name: "theirs"}, CONFIG) == {}
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert launching.environment({}, CONFIG) == {}


def test_a_named_tf_topic_takes_its_static_twin_along():
    remapped = dict(launching.remappings(given(tf_topic="tf")))
    assert (remapped["/tf"], remapped["/tf_static"]) == ("tf", "tf_static")


def test_one_topic_serves_each_camera_in_its_namespace_or_each_has_its_own():
    asked = given(cameras="head, wrist", namespace="r1", image_topic="rgb", tf_topic="tf")
    remapped = dict(launching.remappings(asked | {"depth_topic": "/far,/near"}))
    assert remapped["/r1/head/image"] == remapped["/r1/wrist/image"] == "rgb"
    assert (remapped["/r1/wrist/depth"], remapped["/tf"]) == ("/near", "/r1/tf")
    with pytest.raises(ValueError, match="3 values, for 2 cameras"):
        launching.remappings(asked | {"depth_topic": "a,b,c"})
    with pytest.raises(ValueError, match="every camera would read /rgb"):
        launching.remappings(asked | {"image_topic": "/rgb"})


def test_a_bad_argument_is_named():
    with pytest.raises(ValueError, match="look_ahead"):
        launching.overrides(given(look_ahead="maybe"))
    with pytest.raises(FileNotFoundError, match="nowhere"):
        launching.params_file(given(params_file="nowhere.yaml"))


def test_on_humble_a_result_outlasts_the_default_timeout():
    assert result_seconds("humble") > FinderSettings.default_timeout > result_seconds("jazzy")
