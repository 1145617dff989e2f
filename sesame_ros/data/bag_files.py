"""Opening ROS 2 and ROS 1 bags with no ROS installed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sesame_ros.errors import DataError

FORMAT_VERSION = 1
VERSION_KEY = "sesame_format_version"
IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TF = "tf2_msgs/msg/TFMessage"
_OLD_NAMES = {"tf/msg/tfMessage": TF}  # the same fields, from before tf2
QUERY, ANSWER, TRUTH = (f"sesame_ros/msg/{name}" for name in ("Query", "Answer", "GroundTruth"))


@cache
def typestore() -> Any:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((Path(__file__).parents[1] / "interfaces").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"sesame_ros/msg/{path.stem}"))
    return store


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").exists() or path.suffix.lower() in (".mcap", ".db3", ".bag")


def _kind(connection: Any) -> str:
    return _OLD_NAMES.get(connection.msgtype, connection.msgtype)


def _diagnosis(cause: str) -> str:
    """The storage libraries raise one type for everything, so only the text tells."""
    if re.search("not supported|unsupported|unrecognized|profile is not|unindexed", cause.lower()):
        return "is in a form that cannot be read here (ros2 bag convert may help)"
    if "not indexed" in cause:
        return "was not closed (rosbag reindex mends that)"
    return "is not readable" if "Permission denied" in cause else "is truncated or corrupt"


class Bag:
    """`problems` names each read that ended before the count that the bag itself states."""

    def __init__(self, path: Path) -> None:
        self.path, self._is_ros1 = path, path.suffix.lower() == ".bag" and path.is_file()
        self.problems: list[str] = []
        with closing(self._open()) as reader:
            self.topics = {each.topic: _kind(each) for each in reader.connections if each.msgcount}
            self.fingerprint = f"{reader.message_count} messages from {reader.start_time}"
        version = int((self._metadata().get("custom_data") or {}).get(VERSION_KEY, 1))
        if version > FORMAT_VERSION:
            raise DataError(
                f"{path} has format version {version}; this release reads up to {FORMAT_VERSION}"
            )

    def _metadata(self) -> dict[str, Any]:
        try:
            return yaml.safe_load((self.path / "metadata.yaml").read_bytes())[
                "rosbag2_bagfile_information"
            ]
        except (OSError, yaml.YAMLError, KeyError, TypeError):
            return {}

    def _open(self) -> Any:
        if not self.path.exists():
            raise DataError(f"the bag {self.path} does not exist")
        if self.path.is_dir() and not (self.path / "metadata.yaml").exists():
            raise DataError(
                f"{self.path} has no metadata.yaml: name the bag's own folder or its .mcap, .db3 "
                "or .bag file, or try ros2 bag reindex"
            )
        try:
            (reader := (rosbag1 if self._is_ros1 else rosbag2).Reader(self.path)).open()
        except Exception as error:  # each storage library raises its own types
            count = self._metadata().get("message_count", "its")
            raise DataError(
                f"the bag {self.path} {_diagnosis(str(error))}, "
                f"and none of {count} messages can be read: {error}"
            ) from error
        return reader

    def topics_of(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.topics.items() if kind in kinds)

    def read(self, topics: list[str]) -> Iterator[tuple[int, Any]]:
        """Messages with their recording time in nanoseconds."""
        return ((time, message) for _, time, message in self.read_named(topics))

    def read_named(self, topics: list[str]) -> Iterator[tuple[str, int, Any]]:
        """As `read`, each after its topic."""
        if not topics:
            return
        with closing(self._open()) as reader:
            connections = [each for each in reader.connections if each.topic in topics]
            left, cause = sum(each.msgcount for each in connections), "it ends early"
            try:
                for connection, time, data in reader.messages(connections):
                    if self._is_ros1:
                        data = typestore().ros1_to_cdr(data, _kind(connection))
                    message = typestore().deserialize_cdr(data, _kind(connection))
                    yield connection.topic, time, message
                    left -= 1
            except Exception as error:
                cause = str(error)
        problem = (
            f"the bag {self.path} {_diagnosis(cause)}: "
            f"{left} messages on {', '.join(topics)} cannot be read ({cause})"
        )
        if left > 0 and problem not in self.problems:
            self.problems.append(problem)
