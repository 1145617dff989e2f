"""What launch/sesame.launch.py decides, as plain functions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import cycle
from pathlib import Path
from typing import Any

import yaml

from sesame_ros.node.common.parameters import ModelSettings
from sesame_ros.node.memory.settings import MemorySettings
from sesame_ros.options import Options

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
# What the other nodes take from the finder's arguments and its params_file, with its type.
_OF_CAMERA = ("target_frame", "rectified", "max_depth_offset", "max_megapixels")
_TYPES: dict[str, Any] = {
    each.name: type(each.default) for each in (*fields(Options), *fields(MemorySettings))
} | {"use_sim_time": bool}
_OF_MODEL = [each.name for each in (*fields(Options), *fields(ModelSettings))]
_SHARED = {
    "memory": {*_OF_MODEL, "use_sim_time"} - {"autostart"},
    "tracker": {*_OF_CAMERA, "device", "use_sim_time"},
}
_NAMES = {"node": "sesame", "memory": "sesame_memory", "tracker": "sesame_tracker"}
_FAST_DDS_VARIABLES = (
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
)
_FAST_DDS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def arguments(config: Path) -> dict[str, tuple[str, str]]:
    """Each launch argument's default and description. `config` is the package's folder."""
    return {name: ("", about) for name, about in (TEXT_PARAMETERS | FLAG_PARAMETERS).items()} | {
        "image_topic": ("image", "the camera's sensor_msgs/Image"),
        "compressed": ("false", "read image_topic/compressed instead"),
        "depth_topic": ("depth", "depth that is aligned to the image; may end in /compressedDepth"),
        "camera_info_topic": ("camera_info", "the image's intrinsics"),
        "cameras": (
            "",
            "names, as in head,wrist. Each topic is then one for all, or one for each.",
        ),
        "namespace": ("", "a robot's"),
        "tf_topic": ("", "empty: the nearest namespace's tf that is published, or else /tf"),
        "params_file": (str(config / "sesame.yaml"), "the node's parameters"),
        "memory": ("false", "also start the memory of views, which shares the node's model"),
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


def files(given: Mapping[str, str]) -> dict[str, Path]:
    """The parameter file of each node that is wanted, by its `sesame` command."""
    wanted = {"node": True, "memory": flag(given, "memory"), "tracker": flag(given, "tracking")}
    return {
        command: params_file(given, f"{command}_params_file".removeprefix("node_"))
        for command, is_wanted in wanted.items()
        if is_wanted
    }


def commands(given: Mapping[str, str]) -> dict[str, list[str]]:
    """Each process's `sesame` command, with its arguments. The memory is in the finder's."""
    wanted, node = files(given), ["node"]
    if cameras := _listed(given, "cameras"):
        node += ["--cameras", *cameras]
    if "memory" in wanted:
        values = [f"{name}:={value}" for name, value in overrides(given, "memory").items()]
        if "autostart" not in _in_file(given, "memory"):  # the finder's is for the finder
            values.append("autostart:=true")
        node += ["--memory", str(wanted["memory"].absolute()), *values]
    return {"node": node} | ({"tracker": ["tracker"]} if "tracker" in wanted else {})


def _listed(given: Mapping[str, str], name: str) -> list[str]:
    return given[name].replace(",", " ").split()


def namespace(given: Mapping[str, str], *inner: str) -> str:
    """The robot's, or one within it, with any that an including launch file has pushed."""
    own = given["namespace"].strip()
    outer = "" if own.startswith("/") else given.get("ros_namespace", "")
    return _absolute("/".join((outer, own, *inner)))


def first_camera(given: Mapping[str, str], *inner: str) -> str:
    """Its namespace, which the memory, the tracker and RViz are in too."""
    return namespace(given, *_listed(given, "cameras")[:1], *inner)


def overrides(given: Mapping[str, str], command: str = "node") -> dict[str, Any]:
    """The parameters to set on top of this command's file.

    Launch arguments come first, then the node's own file, then the finder's.
    """
    typed: dict[str, Any] = {name: given[name].strip() for name in TEXT_PARAMETERS}
    typed |= {name: flag(given, name) for name in FLAG_PARAMETERS if given[name].strip()}
    typed = {name: value for name, value in typed.items() if value != ""}
    if command == "node":
        return typed
    own = _in_file(given, command)
    inherited = {
        name: parsed(name, text, "in params_file")
        for name, text in _in_file(given, "node").items()
        if name in _SHARED[command] and name not in own
    }
    return inherited | {name: value for name, value in typed.items() if name in _SHARED[command]}


def _in_file(given: Mapping[str, str], command: str) -> dict[str, Any]:
    """What a command's file sets for its node, each value as text."""
    node = first_camera(given, _NAMES[command])

    def under(pattern: str, section: Any) -> Iterator[tuple[str, Any]]:
        for key, value in section.items() if isinstance(section, dict) else ():
            if key != "ros__parameters":
                yield from under(_absolute(f"{pattern}/{key}"), value)
            elif isinstance(value, dict) and _matches(pattern, node):
                yield from value.items()

    return dict(under("", yaml.load(files(given)[command].read_bytes(), yaml.BaseLoader)))


def _absolute(name: str) -> str:
    return "/" + "/".join(filter(None, name.split("/")))


def _matches(pattern: str, node: str) -> bool:
    """In a parameter file, * stands for one part of a node's name, and ** for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), node))


def parsed(name: str, text: str, where: str) -> Any:
    """By the parameter's type, since ROS and PyYAML guess types differently."""
    kind = _TYPES.get(name, str)
    try:
        return yaml.SafeLoader.bool_values[text.lower()] if kind is bool else kind(text)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError(f"{name} {where} must be a {kind.__name__}, not {text!r}") from None


def environment(inherited: Mapping[str, str], config: Path) -> dict[str, str]:
    """Fast DDS's profile for large images, unless the user has set Fast DDS up."""
    if any(map(inherited.get, _FAST_DDS_VARIABLES)) or any(map(os.path.exists, _FAST_DDS_FILES)):
        return {}
    return {_FAST_DDS_VARIABLES[0]: str(config / "fastdds_large_images.xml")}


def tf_remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    topic = given["tf_topic"].strip()
    if topic and _listed(given, "cameras") and not topic.startswith("/"):
        topic = namespace(given, topic)  # the robot's, not a camera's
    return [("/tf", topic), ("/tf_static", f"{topic}_static")] if topic else []


def remappings(given: Mapping[str, str]) -> list[tuple[str, str]]:
    if not (cameras := _listed(given, "cameras")):
        return [*_of_camera(given), *tf_remappings(given)]
    own: list[dict[str, str]] = [{} for _ in cameras]
    for name in ("image_topic", "depth_topic", "camera_info_topic", "compressed"):
        if len(values := _listed(given, name)) not in (1, len(cameras)):
            raise ValueError(f"{name} has {len(values)} values, for {len(cameras)} cameras")
        if len(values) < len(cameras) and values[0].startswith("/"):
            raise ValueError(f"every camera would read {values[0]}: give one {name} for each")
        for each, value in zip(own, cycle(values)):
            each[name] = value
    return [
        (namespace(given, camera, name), topic)
        for camera, each in zip(cameras, own, strict=True)
        for name, topic in _of_camera(each)
    ] + tf_remappings(given)


def _of_camera(given: Mapping[str, str]) -> list[tuple[str, str]]:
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
