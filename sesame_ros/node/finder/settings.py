"""The finder's parameters."""

from dataclasses import dataclass

from sesame_ros.conversation.talk import LIFETIME, MAX_CONVERSATIONS
from sesame_ros.node.common.parameters import DAY, ModelSettings, parameter


@dataclass(frozen=True)
class FinderSettings(ModelSettings):
    frame_wait: float = parameter(2.0, "seconds that a query waits for a fresh frame", 0.0, DAY)
    max_frame_age: float = parameter(
        3.0, "seconds after its arrival that a frame is stale; 0: never", 0.0, DAY
    )
    max_stamp_lag: float = parameter(
        8.0, "seconds after its stamp that a frame is stale; 0: never", 0.0, 3600.0
    )
    rest_after: float = parameter(
        0.0, "seconds with no query after which the camera is left until one; 0: never", 0.0, DAY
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
