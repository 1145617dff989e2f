"""The nodes' parameters: what each means, its range, and when it may change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import Field, dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from sesame_ros.errors import SesameError
from sesame_ros.language.text import MAX_CHARACTERS
from sesame_ros.options import Options
from sesame_ros.reasoning.thresholds import Thresholds
from sesame_ros.vision.images import MAX_MEGAPIXELS

DAY = 86400.0


def parameter(default: Any, description: str, *limits: float, fixed: bool = False) -> Any:
    return field(
        default=default, metadata={"description": description, "limits": limits, "fixed": fixed}
    )


@dataclass(frozen=True)
class NodeSettings:
    """Of every node. All but the fixed ones may change at any time, from the next query on."""

    autostart: bool = parameter(
        True, "configure and activate without a lifecycle manager", fixed=True
    )
    default_timeout: float = parameter(60.0, "seconds, for a query that names none", 0.01, DAY)
    max_depth_offset: float = parameter(
        0.1, "seconds between a frame's stamp and its depth's", 0.0, DAY
    )
    rectified: bool = parameter(
        False, "the image has no lens distortion, though its topic's name does not hold 'rect'"
    )
    max_megapixels: float = parameter(MAX_MEGAPIXELS, "size of a frame", 0.01, 170.0)
    target_frame: str = parameter("", "the tf frame that poses are given in, such as map")
    transform_wait: float = parameter(
        1.0, "seconds after a frame's arrival for which its transform is awaited", 0.0, 60.0
    )


@dataclass(frozen=True)
class ModelSettings(NodeSettings):
    """Of the nodes that hold a model which answers."""

    absent_below: float = parameter(
        Thresholds.absent_below, "presence under which it is ABSENT", 0.0, 0.5
    )
    found_above: float = parameter(
        Thresholds.found_above, "presence from which it is FOUND", 0.5, 1.0
    )
    suggest_above: float = parameter(
        Thresholds.suggest_above, "presence that a suggestion needs", 0.0, 1.0
    )
    max_waiting: int = parameter(16, "queries that may wait; more are answered BUSY", 1, 10000)
    max_characters: int = parameter(MAX_CHARACTERS, "length of a query's text", 1, 100000)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.absent_below, self.found_above, self.suggest_above)


Kind = TypeVar("Kind", bound=NodeSettings)


def _descriptor(about: Field[Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=about.metadata["description"],
        additional_constraints=", ".join(about.metadata.get("choices", ())),
        read_only=about.metadata.get("fixed", False),
        dynamic_typing=isinstance(about.default, float),  # so that 30 is as good as 30.0
    )
    if limits := about.metadata.get("limits"):
        if isinstance(about.default, float):
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=limits[0], to_value=limits[1])
            ]
        else:
            descriptor.integer_range = [
                IntegerRange(from_value=limits[0], to_value=limits[1], step=1)
            ]
    return descriptor


def warn_of_unknown(nodes: Sequence[Node]) -> None:
    """Of what was given for these nodes, and none has. rclpy ignores that, and does not list it."""
    known = {name for node in nodes for name in node.get_parameters_by_prefix("")}
    for name in dict.fromkeys(name for node in nodes for name in node._parameter_overrides):
        if name not in known and not name.startswith("qos_overrides."):
            hint = "".join(f"; did you mean {it}?" for it in get_close_matches(name, known, 1))
            nodes[0].get_logger().warning(f"Ignoring the unknown parameter {name!r}{hint}")


class Parameters(Generic[Kind]):
    def __init__(self, node: Node, kind: type[Kind]) -> None:
        self._node, self._kind = node, kind
        options = fields(Options) if issubclass(kind, ModelSettings) else ()
        self._fields = {each.name: each for each in (*options, *fields(kind))}
        self.model_is_loaded = False
        node.add_on_set_parameters_callback(self._check)
        for name, about in self._fields.items():
            node.declare_parameter(name, about.default, _descriptor(about))

    @property
    def options(self) -> Options:
        return Options(**self._values(Options))

    @property
    def settings(self) -> Kind:
        return self._kind(**self._values(self._kind))

    def _values(self, kind: type) -> dict[str, Any]:
        return {each.name: self._node.get_parameter(each.name).value for each in fields(kind)}

    def _check(self, changes: list[Parameter]) -> SetParametersResult:
        faults = [
            self._fault(each.name, each.value) for each in changes if each.name in self._fields
        ]
        return SetParametersResult(
            successful=not any(faults), reason="; ".join(filter(None, faults))
        )

    def _fault(self, name: str, value: Any) -> str:
        about = self._fields[name]
        if limits := about.metadata.get("limits"):
            if type(value) not in (int, float) or not limits[0] <= value <= limits[1]:
                return f"{name} must be a number from {limits[0]:g} to {limits[1]:g}, not {value!r}"
        elif type(value) is not type(about.default):
            return f"{name} must be a {type(about.default).__name__}, not {value!r}"
        elif about in fields(Options):
            if self.model_is_loaded:
                return f"{name} can change only while the node is unconfigured"
            change: dict[str, Any] = {name: value}
            try:
                replace(Options(), **change)
            except SesameError as error:
                return str(error)
        return ""
