"""What launch/sesame.launch.py decides, as plain functions that need no ROS."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

# These override params_file, but only when they are given.
TEXT_PARAMETERS = {
    "model": "auto, small, sesame-small, sesame-7b, chain-7b, a folder, a hub id or a preset",
    "objects": "a folder of your own objects, from sesame teach",
    "device": "auto, cpu, cuda or cuda:N",
    "sam_backend": "torch or tensorrt",
    "backend": "auto, torch, onnxruntime or tensorrt",
    "quantize": "none, 8bit or 4bit",
    "tower": "a release's CLIP tower, if not the one that its config names",
    "target_frame": "the tf frame that poses are given in, such as map",
}
FLAG_PARAMETERS = {
    "use_sim_time": "follow /clock",
    "look_ahead": "encode the newest frame while idle",
    "whole_frame": "show a release's LMM the whole frame, not its centre square",
    "autostart": "false leaves the lifecycle to a manager",
    "rectified": "the image has no lens distortion, though its topic's name does not hold 'rect'",
}
_OF_TRACKER = {"device", "target_frame", "use_sim_time", "rectified"}
_LACKS = {
    "node": set(),
    "memory": {"look_ahead", "autostart"},
    "tracker": {*TEXT_PARAMETERS, *FLAG_PARAMETERS} - _OF_TRACKER,
}


def arguments(config: Path) -> dict[str, tuple[str, str]]:
    """Each launch argument's default and description. `config` is the package's folder."""
    return {name: ("", about) for name, about in (TEXT_PARAMETERS | FLAG_PARAMETERS).items()} | {
        "image_topic": ("image", "the camera's sensor_msgs/Image"),
        "compressed": ("false", "read image_topic/compressed instead"),
        "depth_topic": ("depth", "depth that is aligned to the image; may end in /compressedDepth"),
        "camera_info_topic": ("camera_info", "the image's intrinsics"),
        "namespace": ("", "for a second camera"),
        "params_file": (str(config / "sesame.yaml"), "the node's parameters"),
        "memory": ("false", "also start the memory of views, with a model of its own"),
        "memory_params_file": (str(config / "memory.yaml"), "the memory's parameters"),
        "tracking": ("false", "also start the tracker, which follows what the node finds"),
        "tracker_params_file": (str(config / "tracker.yaml"), "the tracker's parameters"),
        "rviz": ("false", "also start RViz"),
    }


def flag(given: Mapping[str, str], name: str) -> bool:
    value = given[name].strip().lower()
    if value not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} must be true or false, not {given[name]!r}")
    return value in ("true", "1")


def params_file(given: Mapping[str, str], name: str = "params_file") -> Path:
    """launch_ros would only warn of a missing one, and start with the defaults."""
    if not (path := Path(given[name].strip()).expanduser()).is_file():
        raise FileNotFoundError(f"{name} {path} does not exist")
    return path


def commands(given: Mapping[str, str]) -> dict[str, Path]:
    """Each `sesame` command to start, with its parameter file."""
    wanted = {"node": True, "memory": flag(given, "memory"), "tracker": flag(given, "tracking")}
    return {
        command: params_file(given, f"{command}_params_file".removeprefix("node_"))
        for command, is_wanted in wanted.items()
        if is_wanted
    }


def overrides(given: Mapping[str, str], command: str = "node") -> dict[str, str | bool]:
    """The parameters that were given as launch arguments, and that this command's node has."""
    given = {**given, **dict.fromkeys(_LACKS[command], "")}
    texts = {name: given[name].strip() for name in TEXT_PARAMETERS if given[name].strip()}
    return {**texts, **{name: flag(given, name) for name in FLAG_PARAMETERS if given[name].strip()}}


def remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    return [
        *_one_transport("image", "compressed", given["image_topic"], flag(given, "compressed")),
        *_one_transport("depth", "compressedDepth", given["depth_topic"], False),
        ("camera_info", given["camera_info_topic"].strip()),
    ]


def _one_transport(name: str, suffix: str, topic: str, packed: bool) -> list[tuple[str, str]]:
    """A camera usually offers both forms, so the other is pointed at a name that nothing uses."""
    base, unused = topic.strip().removesuffix(f"/{suffix}"), f"~/unused_{name}"
    packed = packed or base != topic.strip()
    return [
        (name, unused if packed else base),
        (f"{name}/{suffix}", f"{base if packed else unused}/{suffix}"),
    ]
