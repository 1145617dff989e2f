"""A camera message that is deserialised only if somebody asks about it. Most never are."""

from __future__ import annotations

import struct
from functools import cached_property
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header

from sesame_ros.errors import ErrorCode, SesameError

_HEADER_START, _FRAME_ID_START = 4, 16  # in CDR, whose second byte gives the byte order


class Unread:
    """Stands in for a message whose first field is a Header, and reads that at once."""

    def __init__(self, kind: type, data: bytes) -> None:
        self._kind, self._data = kind, data
        order = "<" if data[1] & 1 else ">"
        sec, nanosec, length = struct.unpack_from(f"{order}iII", data, _HEADER_START)
        frame_id = data[_FRAME_ID_START : _FRAME_ID_START + length].partition(b"\0")[0]
        self.header = Header(
            stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id.decode(errors="replace")
        )

    @cached_property
    def _message(self) -> Any:
        try:
            return deserialize_message(self._data, self._kind)
        except (RuntimeError, ValueError) as error:
            raise SesameError(f"the message is damaged: {error}", ErrorCode.BAD_IMAGE) from error

    def __getattr__(self, field: str) -> Any:
        return getattr(self._message, field)
