"""What the tracker reports, and its limits. Importing this costs nothing."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from sesame_ros.answer import Instance

MAX_OBJECTS = 4
MAX_SIZE = 1120
MODEL = "facebook/sam2.1-hiera-tiny"
MODEL_HELP = "SAM 2 for video: a hub id or a folder"
SIZE_HELP = "pixels a side of what SAM 2 sees, a multiple of 224; 0: 224 live on a CPU, else 448"


class State(IntEnum):
    LOST = 0
    TRACKING = 1
    OCCLUDED = 2  # hidden for now, probably where it was


@dataclass
class Update:
    """One object in one frame. The instance's mask is empty unless the state is TRACKING."""

    state: State
    instance: Instance
