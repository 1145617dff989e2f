"""The running node's abilities as Model Context Protocol tools."""

import io
import json
import threading
from collections.abc import Callable
from typing import Annotated, Any

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from PIL import Image as Picture
from pydantic import Field

from sesame_ros import __version__
from sesame_ros.language.text import MAX_CHARACTERS
from sesame_ros.messages.answers import to_tool_result
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient

_OVERLAY_SIDE = 1024
_SECONDS = 30.0
_OUTCOMES = (
    "The result's outcome is FOUND (act on instances), AMBIGUOUS (several fit: ask the user "
    "which), UNCERTAIN (move for a better view and look again), ABSENT (not in this view; "
    "alternatives may hold what is there instead, which the user must confirm before you act) or "
    "REPLY (words only). reply is a sentence to say. position is in metres in the camera's "
    "optical frame: x right, y down, z forward. reasons gives the chance of each phrase that was "
    "checked. The image shows the masks. A tool error says nothing about the object."
)
Words = Annotated[
    str, Field(max_length=MAX_CHARACTERS, description="In English. Left is the image's left.")
]
Seconds = Annotated[  # LLMs in strict mode send null for what they leave out
    float | None, Field(gt=0, le=3600, description="How long to wait, in seconds.")
]


def build_server(client: SesameClient) -> MCPServer:
    server = MCPServer("sesame", version=__version__, log_level="WARNING")
    one_at_a_time = threading.Lock()  # the SDK runs each call on a thread of its own

    def result(ask: Callable[[], tuple[Answer, Any]]) -> list[str | Image]:
        with one_at_a_time:
            answer, sightings = ask()
            if answer.outcome == Answer.ERROR:
                raise ToolError(answer.error_msg)
            overlay, reasons = client.overlay(answer), client.reasons(answer)
        if overlay is None:
            answer.warnings.append("the image of the masks did not arrive")
        facts = json.dumps(to_tool_result(answer, sightings, reasons))
        if overlay is None:
            return [facts]
        picture, jpeg = Picture.fromarray(overlay), io.BytesIO()
        picture.thumbnail((_OVERLAY_SIDE, _OVERLAY_SIDE))
        picture.save(jpeg, "JPEG", quality=85)
        return [facts, Image(data=jpeg.getvalue(), format="jpeg")]

    @server.tool(
        description="Look for an object in the robot's current camera view, such as 'the red mug "
        f"on the left', with no memory of earlier calls. {_OUTCOMES}",
        structured_output=False,
    )
    def find_object(text: Words, timeout: Seconds = _SECONDS) -> list[str | Image]:
        return result(lambda: (client.find(text, timeout=timeout or _SECONDS), None))

    @server.tool(
        description="Pass on what the user says: a request, or an answer to the last reply, such "
        "as 'yes', 'the left one' or 'no, the other one'. An answer refers to the very objects "
        f"that were offered, and each object keeps its id. {_OUTCOMES}",
        structured_output=False,
    )
    def converse(text: Words, timeout: Seconds = _SECONDS) -> list[str | Image]:
        return result(
            lambda: (client.converse(text, timeout=timeout or _SECONDS), client.sightings)
        )

    return server


def serve(node_name: str) -> None:
    """Until standard input closes."""
    with SesameClient(node_name, overlays=True) as client:
        build_server(client).run("stdio")
