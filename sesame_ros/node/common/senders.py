"""Whether the client that sent a goal still exists. ROS tells an action's server nothing of that.

Every action client subscribes to the action's feedback, so the graph lists those that live. A
killed one leaves it when its lease ends: after 20 s with Fast DDS.
"""

from __future__ import annotations

import ctypes
import time
from typing import Any

from rclpy.action import ActionServer
from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

_PREFIX = 12  # bytes of a DDS GUID that name the participant, which is usually the process
_SETTLE = 2.0  # seconds that the graph is given to show a client, or to show it again
_NEVER_SHOWN = 15.0  # seconds, after which a named client has left before the graph could show it


class SenderAwareServer(ActionServer):
    sender = b""  # the participant of the goal that is being accepted

    async def execute(self, taken_data: dict[str, Any]) -> None:
        if "goal" in taken_data:
            self.sender = _participant(taken_data["goal"][0])
        await super().execute(taken_data)


def _participant(request_id: Any) -> bytes:
    """Of an rmw_request_id_t, which starts with the sender's GUID. rclpy leaves that field out.

    A pybind11 object holds the address of its C value right after Python's own header.
    """
    if type(type(request_id)).__name__ != "pybind11_type":
        return b""
    address = ctypes.c_void_p.from_address(id(request_id) + object.__basicsize__).value
    return ctypes.string_at(address, _PREFIX) if address else b""


def clients_of(node: Node, action: str) -> set[bytes]:
    feedback = node.resolve_topic_name(f"{action}/_action/feedback")
    listeners = node.get_subscriptions_info_by_topic(feedback)
    return {bytes(each.endpoint_gid[:_PREFIX]) for each in listeners}


class Sender:
    """One goal's client.

    Fast DDS's requests name it. With a middleware whose requests do not, it may be any client
    that existed when the goal came.
    """

    def __init__(self, action: str, named: bytes) -> None:
        self.action, self._named = action, named
        self._is_named = bool(named) and "fastrtps" in get_rmw_implementation_identifier()
        self._candidates: set[bytes] = set()
        self._sent = self._last_seen = time.monotonic()
        self.is_gone = self.may_be_gone = False

    def update(self, clients: set[bytes], now: float) -> None:
        if self._named in clients or (self._is_named and now > self._sent + _NEVER_SHOWN):
            self._candidates = {self._named}
        elif now < self._sent + _SETTLE and self._named not in self._candidates:
            self._candidates |= clients
        if self._candidates & clients:
            self._last_seen = now
        is_missing = now > self._last_seen + _SETTLE
        self.is_gone = is_missing and bool(self._candidates)
        self.may_be_gone = is_missing or bool(self._candidates - clients)
