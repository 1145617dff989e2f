"""Conversation through the action, the service, the command topic, the example and MCP."""

import base64
import io
import json
import os
import sys
from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest
from PIL import Image as Picture
from sensor_msgs.msg import Image
from std_msgs.msg import String

from blobs import SIZE, table
from bring_me import grasp_target
from live import PATIENT, RGBD, camera_info, depth_frame, frame
from rig import query
from sesame_ros.msg import Answer
from sesame_ros.node.client import SesameClient
from sesame_ros.srv import Converse

TWINS = (("red", "mug", 140, 120, 20), ("red", "mug", 240, 120, 20))
INFO, METRE = camera_info(*SIZE[::-1]), np.ones(SIZE, np.float32)


def turn(node, name, text, pan=0, target_frame=""):
    parts = {"image": frame(table(*TWINS, pan=pan)), "depth": depth_frame(METRE)}
    asked = query(text, **parts, camera_info=INFO)
    return node.call(
        Converse, "converse", query=asked, conversation=name, target_frame=target_frame
    )


@contextmanager
def streaming(node, pan=lambda: 0):
    """A camera that stamps its frames with its own uptime."""
    seconds = count(9)

    def messages():
        stamp = next(seconds)
        return INFO, depth_frame(METRE, stamp), frame(table(*TWINS, pan=pan()), stamp)

    assert node.change("deactivate") and node.change("activate")  # it forgets any earlier frame
    with node.using(**PATIENT), node.streaming(RGBD, messages):
        yield node.run


def test_yes_means_the_offered_object_and_only_to_its_own_caller(node):
    [offer] = turn(node, "ann", "the green mug").sightings.alternatives
    assert turn(node, "bob", "yes").answer.outcome == Answer.REPLY
    reply = turn(node, "ann", "yes", pan=100)
    [seen] = reply.sightings.instances
    assert (reply.answer.outcome, seen.id, seen.located) == (Answer.FOUND, offer.id, True)
    assert (seen.instance, seen.pose.header.frame_id) == (reply.answer.instances[0], "camera")
    assert seen.pose.pose.position.x == pytest.approx((40 - 200) / 500, abs=0.01)


def test_turns_with_no_name_are_not_remembered(node):
    turn(node, "", "the green mug")
    assert turn(node, "", "yes").answer.outcome == Answer.REPLY
    assert turn(node, "x" * 300, "the mug").answer.error_code == Answer.BAD_QUERY


def test_an_unknown_target_frame_is_not_located(node):
    reply = turn(node, "cat", "the mug", target_frame="moon")
    assert [each.located for each in reply.sightings.instances] == [False, False]
    assert "'moon'" in reply.answer.warnings[0]


def test_the_command_topic_is_one_conversation_and_is_spoken(node):
    with node.publisher(Image, "image") as camera, node.publisher(String, "sesame/command") as say:
        for text in ("bring me the mug", "the right one"):
            camera(frame(table(*TWINS)))
            say(String(data=text))
            answer = node.next("answer")
            assert node.next("say").data == answer.reply
    assert (answer.outcome, answer.instances[0].roi.x_offset) == (Answer.FOUND, 220)


def test_the_example_gets_the_offered_mug_though_the_camera_moves(node):
    asked = []
    with (
        streaming(node, lambda: 100 * len(asked)) as run,
        SesameClient(f"{node.namespace}/sesame") as client,
    ):
        target = run(grasp_target, client, "get the green mug", lambda q: not asked.append(q))
    assert asked == ["I see no green mug. Did you mean the red mug on the left?"]
    assert target.pose.position.x == pytest.approx((40 - 200) / 500, abs=0.01)


def test_an_mcp_client_talks_to_the_node(node):
    mcp, anyio = pytest.importorskip("mcp"), pytest.importorskip("anyio")
    arguments = ["-m", "sesame_ros", "mcp", "--node", f"{node.namespace}/sesame"]
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})
    calls = ("converse", "the mug"), ("converse", "the left one"), ("find_object", " ")

    async def talk():
        async with mcp.Client(server) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            asked = [(tool, {"text": text, "timeout": None}) for tool, text in calls]
            return names, [await client.call_tool(*each) for each in asked]

    with streaming(node) as run:
        names, (which, left, empty) = run(anyio.run, talk)
    assert names >= {"find_object", "converse"}
    first, second = (json.loads(each.content[0].text) for each in (which, left))
    assert (first["outcome"], second["outcome"]) == ("AMBIGUOUS", "FOUND")
    assert first["reasons"][0] == {"words": "the mug", "chance": 0.9, "bbox": [120, 100, 41, 41]}
    assert second["instances"][0]["id"] == first["instances"][0]["id"]
    assert second["instances"][0]["position"] == pytest.approx([-0.12, 0, 1], abs=0.01)
    for each in (which, left):
        assert Picture.open(io.BytesIO(base64.b64decode(each.content[1].data))).size == SIZE[::-1]
    assert empty.is_error and "empty" in empty.content[0].text
