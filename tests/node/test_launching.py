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
    listed = yaml.safe_load(launching.commands(asked)["tracker"].read_text())
    assert listed["/**"]["ros__parameters"] == vars(TrackerSettings())
    assert launching.overrides(asked, "tracker") == {"device": "cpu", "target_frame": "map"}


def test_a_bad_argument_is_named():
    with pytest.raises(ValueError, match="look_ahead"):
        launching.overrides(given(look_ahead="maybe"))
    with pytest.raises(FileNotFoundError, match="nowhere"):
        launching.params_file(given(params_file="nowhere.yaml"))


def test_on_humble_a_result_outlasts_the_default_timeout():
    assert result_seconds("humble") > FinderSettings.default_timeout > result_seconds("jazzy")
