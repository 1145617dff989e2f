"""The tracker's parameters."""

from dataclasses import dataclass

from sesame_ros.node.common.parameters import DAY, NodeSettings, parameter
from sesame_ros.tracking.updates import MAX_SIZE, MODEL, MODEL_HELP, SIZE_HELP


@dataclass(frozen=True)
class TrackerSettings(NodeSettings):
    tracker: str = parameter(MODEL, MODEL_HELP, fixed=True)
    size: int = parameter(0, SIZE_HELP, 0, MAX_SIZE, fixed=True)
    device: str = parameter("auto", "auto, cpu, cuda or cuda:N", fixed=True)
    precision: str = parameter("auto", "auto, float32, bfloat16, float16 or int8", fixed=True)
    threads: int = parameter(0, "CPU threads for SAM 2; 0: all cores but one", 0, 1024, fixed=True)
    finder: str = parameter("sesame", "the node that finds the objects", fixed=True)
    transform_wait: float = parameter(
        0.03, "seconds for which a frame's mask waits for its depth and its transform", 0.0, 1.0
    )
    max_frame_age: float = parameter(
        3.0, "seconds with no frame after which the goals are aborted; 0: never", 0.0, DAY
    )
