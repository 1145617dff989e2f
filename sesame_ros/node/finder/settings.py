"""The finder's parameters."""

from dataclasses import dataclass, fields
from typing import Any

from sesame_ros.conversation.talk import LIFETIME, MAX_CONVERSATIONS
from sesame_ros.node.common.parameters import DAY, ModelSettings, parameter
from sesame_ros.picking.gripper import LIMITS, Gripper


def _gripper(name: str) -> Any:
    [size] = (each for each in fields(Gripper) if each.name == name)
    return parameter(size.default, size.metadata["description"], *LIMITS)


@dataclass(frozen=True)
class FinderSettings(ModelSettings):
    frame_wait: float = parameter(
        2.0, "seconds that a query waits for a fresh frame, and for one with depth", 0.0, DAY
    )
    max_frame_age: float = parameter(
        3.0, "seconds after its arrival that a frame is stale; 0: never", 0.0, DAY
    )
    max_stamp_lag: float = parameter(
        8.0, "seconds after its stamp that a frame is stale; 0: never", 0.0, 3600.0
    )
    rest_after: float = parameter(
        3.0, "seconds with no query before it leaves a camera that streams; 0: never", 0.0, DAY
    )
    look_ahead: bool = parameter(False, "encode the newest frame while idle")
    look_ahead_max_age: float = parameter(
        -1.0,
        "seconds for which such a frame is preferred to the newest; "
        "below 0: twice the time that it took to encode, and a second",
        -1.0,
        DAY,
    )
    max_conversations: int = parameter(
        MAX_CONVERSATIONS, "conversations that are remembered; the idlest makes room", 1, 10000
    )
    conversation_lifetime: float = parameter(
        LIFETIME, "seconds of silence after which a conversation is forgotten", 0.0, DAY
    )
    collision_objects: bool = parameter(True, "put each pick's boxes in MoveIt's planning scene")
    gripper_opening: float = _gripper("opening")
    gripper_finger_width: float = _gripper("finger_width")
    gripper_finger_thickness: float = _gripper("finger_thickness")
    gripper_finger_length: float = _gripper("finger_length")
    gripper_palm_length: float = _gripper("palm_length")
    gripper_palm_width: float = _gripper("palm_width")
    gripper_approach: float = _gripper("approach")
