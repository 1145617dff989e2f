"""The memory's parameters."""

from dataclasses import dataclass

from sesame_ros.memory.keyframes import MAX_KEYFRAMES
from sesame_ros.memory.selection import STEP_DEGREES, STEP_METRES
from sesame_ros.node.common.parameters import ModelSettings, parameter
from sesame_ros.picking.approach import REACH

MAX_REACH = 10.0


@dataclass(frozen=True)
class MemorySettings(ModelSettings):
    fixed_frame: str = parameter(
        "map", "views are kept in it; it must stand still, with z up", fixed=True
    )
    max_keyframes: int = parameter(
        MAX_KEYFRAMES, "views that are kept, at up to 1 MB each", 1, 20000, fixed=True
    )
    step_metres: float = parameter(
        STEP_METRES, "of travel between keyframes", 0.01, 100.0, fixed=True
    )
    step_degrees: float = parameter(
        STEP_DEGREES, "of turning between keyframes", 1.0, 180.0, fixed=True
    )
    memory_file: str = parameter("", "loaded at the start if it exists, and kept up to date")
    reach: float = parameter(
        REACH, "metres from the base to an object, in ~/approach", 0.05, MAX_REACH
    )
    costmap_topic: str = parameter(
        "global_costmap/costmap", "an OccupancyGrid that ~/approach heeds; empty: none", fixed=True
    )
