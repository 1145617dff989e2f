"""The nodes of `sesame node`: a finder for each camera, and the memory. They share one model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from sesame_ros.errors import SesameError
from sesame_ros.node.common.lifecycle import ManagedNode
from sesame_ros.node.common.shared_model import NICENESS
from sesame_ros.node.finder.node import FinderNode
from sesame_ros.node.launching import parsed
from sesame_ros.node.memory.node import MemoryNode

# These are the robot's, so they stay out of a camera's namespace.
_ROBOT_TOPICS = ("/tf", "/tf_static", "collision_object", "global_costmap/costmap")


def nodes(
    cameras: Sequence[str] = (), memory: Sequence[str] | None = None
) -> list[ManagedNode[Any]]:
    """`memory` has its own parameter files and NAME:=VALUE pairs. It follows the first camera."""
    if not cameras and memory is None:
        return [FinderNode()]
    # A plain node tells what the command line's remappings make of each name.
    plain = Node("sesame", start_parameter_services=False, enable_rosout=False)
    name, robot = f"{plain.get_name()}_memory", plain.get_namespace().rstrip("/")
    rules = [f"{topic}:={plain.resolve_topic_name(topic)}" for topic in _ROBOT_TOPICS]
    plain.destroy_node()
    homes = [f"{robot}/{camera}" for camera in cameras] or [robot]
    if memory is not None:  # so that any camera can pick what a search has found
        rules.append(f"{name}/objects:={homes[0]}/{name}/objects")

    def placed(home: str, *more: str) -> list[str]:
        return [part for rule in (f"__ns:={home or '/'}", *rules, *more) for part in ("-r", rule)]

    made: list[ManagedNode[Any]] = [FinderNode(placed(home)) for home in homes]
    if memory is not None:
        files = [part for it in memory if ":=" not in it for part in ("--params-file", it)]
        values = [_parameter(*each.split(":=", 1)) for each in memory if ":=" in each]
        made.append(MemoryNode([*placed(homes[0], f"__node:={name}"), *files], values, NICENESS))
    return made


def _parameter(name: str, text: str) -> Parameter:
    try:
        return Parameter(name, value=parsed(name, text, "after --memory"))
    except ValueError as error:
        raise SesameError(str(error)) from error
