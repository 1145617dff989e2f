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
from sesame_ros.messages.poses import to_tool_pose
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient

_OVERLAY_SIDE = 1024
_SECONDS = 30.0
_BEST_FEW = 3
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
Id = Annotated[
    int | None, Field(ge=0, lt=2**32, description="An object's, from an earlier result.")
]
Metres = Annotated[float | None, Field(ge=0, le=10, description="From the base to the object.")]
Asked = tuple[Answer, Any, dict[str, Any]]  # with its Sightings, and more keys for the result


def build_server(client: SesameClient) -> MCPServer:
    server = MCPServer("sesame", version=__version__, log_level="WARNING")
    one_at_a_time = threading.Lock()  # the SDK runs each call on a thread of its own

    def result(ask: Callable[[], Asked], has_overlay: bool = True) -> list[str | Image]:
        with one_at_a_time:
            answer, sightings, more = ask()
            if answer.outcome == Answer.ERROR:
                raise ToolError(answer.error_msg)
            overlay = client.overlay(answer) if has_overlay else None
            reasons = client.reasons(answer)
        if has_overlay and overlay is None:
            answer.warnings.append("the image of the masks did not arrive")
        facts = json.dumps(to_tool_result(answer, sightings, reasons) | more)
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
        return result(lambda: (client.find(text, timeout=timeout or _SECONDS), None, {}))

    @server.tool(
        description="Pass on what the user says: a request, or an answer to the last reply, such "
        "as 'yes', 'the left one' or 'no, the other one'. An answer refers to the very objects "
        f"that were offered, and each object keeps its id. {_OUTCOMES}",
        structured_output=False,
    )
    def converse(text: Words, timeout: Seconds = _SECONDS) -> list[str | Image]:
        return result(
            lambda: (client.converse(text, timeout=timeout or _SECONDS), client.sightings, {})
        )

    @server.tool(
        description="List what the robot's camera sees now. instances holds each object, with an "
        "id that converse and pick understand, and reply names them in a sentence.",
        structured_output=False,
    )
    def describe_view(timeout: Seconds = _SECONDS) -> list[str | Image]:
        return converse("what do you see?", timeout)

    @server.tool(
        description="Look for an object in all that the robot has seen, not only in its current "
        "view. FOUND gives an id for approach and pick, and target_position in the map. After "
        "ABSENT or UNCERTAIN, approach with no id says where to look next. Confirm any of "
        "alternatives with the user before you act.",
        structured_output=False,
    )
    def search(text: Words, timeout: Seconds = 2 * _SECONDS) -> list[str | Image]:
        def ask() -> Asked:
            return client.search(text, timeout=timeout or 2 * _SECONDS), client.sightings, {}

        return result(ask, has_overlay=False)

    @server.tool(
        description="Poses for the robot's base, best first, from which to reach an object that "
        "search gave; with no id, from which to look next. It does not move the robot.",
        structured_output=False,
    )
    def approach(id: Id = None, reach: Metres = None) -> str:
        with one_at_a_time:
            response = client.approach(id or 0, reach=reach or 0.0)
        if response.error_msg:
            raise ToolError(response.error_msg)
        return json.dumps({"poses": [*map(to_tool_pose, response.poses)]})

    @server.tool(
        description="As converse, such as 'put the mug on the plate', but the result also has "
        "grasps for the gripper, and places for the object's box, best first. With the id of an "
        "object, text need only say where it goes. It does not move the robot. Do not pick if "
        "grasps is empty, or if there is a destination but no places: reply says why. A grasp "
        f"approaches along its z axis and closes along its y axis. {_OUTCOMES}",
        structured_output=False,
    )
    def pick(
        text: Words | None = None, id: Id = None, timeout: Seconds = _SECONDS
    ) -> list[str | Image]:
        def ask() -> Asked:
            got = client.pick(text or "", sighting_id=id or 0, timeout=timeout or _SECONDS)
            more = {
                "grasps": [
                    {
                        **to_tool_pose(it.pose),
                        "width": round(it.width, 3),
                        "score": round(it.score, 2),
                    }
                    for it in got.grasps[:_BEST_FEW]
                ],
                "places": [*map(to_tool_pose, got.places[:_BEST_FEW])],
                "destination": to_tool_result(got.destination) if got.has_destination else None,
            }
            return got.answer, got.sightings, more

        return result(ask)

    return server


def serve(node_name: str) -> None:
    """Until standard input closes."""
    with SesameClient(node_name, overlays=True) as client:
        build_server(client).run("stdio")
