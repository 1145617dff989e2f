"""Opening rosbag2 bags with no ROS installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sesame_ros.errors import DataError

FORMAT_VERSION = 1
VERSION_KEY = "sesame_format_version"
IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
QUERY, ANSWER, TRUTH = (f"sesame_ros/msg/{name}" for name in ("Query", "Answer", "GroundTruth"))


@cache
def typestore() -> Any:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((Path(__file__).parents[1] / "interfaces").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"sesame_ros/msg/{path.stem}"))
    return store


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").exists() or path.suffix.lower() in (".mcap", ".db3")


class Bag:
    """`problems` names each read that ended before the count that the bag itself states."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[str] = []
        with closing(self._open()) as reader:
            self.topics = {each.topic: each.msgtype for each in reader.connections if each.msgcount}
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

    def _open(self) -> Reader:
        try:
            (reader := Reader(self.path)).open()
        except Exception as error:  # each storage library raises its own types
            count = self._metadata().get("message_count", "its")
            raise DataError(
                f"the bag {self.path} is missing, truncated or corrupt, "
                f"and none of {count} messages can be read: {error}"
            ) from error
        return reader

    def topics_of(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.topics.items() if kind in kinds)

    def read(self, topics: list[str]) -> Iterator[tuple[int, Any]]:
        """Messages with their recording time in nanoseconds."""
        if not topics:
            return
        with closing(self._open()) as reader:
            connections = [each for each in reader.connections if each.topic in topics]
            left, cause = sum(each.msgcount for each in connections), "it ends early"
            try:
                for connection, time, data in reader.messages(connections):
                    yield time, typestore().deserialize_cdr(data, connection.msgtype)
                    left -= 1
            except Exception as error:
                cause = str(error)
        problem = (
            f"the bag {self.path} is truncated or corrupt: "
            f"{left} messages on {', '.join(topics)} cannot be read ({cause})"
        )
        if left > 0 and problem not in self.problems:
            self.problems.append(problem)
