"""A node that is not asked leaves its camera and tf, and nobody who asks can tell."""

from types import SimpleNamespace

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, Image

from blobs import SIZE, table
from live import BLOBS, LATCHED, PATIENT, camera_info, depth_frame, frame, running
from rig import query
from rooms import link, message, serialised
from sesame_ros.messages.camera import nanoseconds
from sesame_ros.msg import Answer
from sesame_ros.srv import Converse
from tf2_msgs.msg import TFMessage


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with running(tmp_path_factory.mktemp("resting"), BLOBS, rest_after=0.5, **PATIENT) as live:
        yield live


@pytest.fixture
def camera(node):
    """A mug `metres` away at the column `x`. It latches its image, and sends its info only once."""
    state = SimpleNamespace(x=100, metres=1, is_on=True, has_tf=True, stamp=None)
    image = node.node.create_publisher(Image, "image", LATCHED)

    def messages():
        if not state.is_on:
            return None, None
        state.stamp, pose = node.now(), np.eye(4)
        pose[0, 3] = 10 * state.metres
        image.publish(frame(table(("red", "mug", state.x, 120, 20)), state.stamp))
        tf = [link("room", "camera", pose, nanoseconds(state.stamp))]
        return (
            serialised(message("tf2_msgs/TFMessage", transforms=tf)) if state.has_tf else None,
            depth_frame(np.full((60, 100), 1000 * state.metres, np.uint16), state.stamp),
        )

    assert node.change("deactivate") and node.change("activate")
    with node.publisher(CameraInfo, "camera_info") as send:
        send(camera_info(*SIZE[::-1]))
    with node.streaming({"/tf": TFMessage, "depth": Image}, messages, 0.05):
        node.health(until=lambda status, _: "resting" in status.message)
        yield state
    node.node.destroy_publisher(image)


def sighting(node, **fields):
    reply = node.call(Converse, "converse", query=query("the mug", **fields), target_frame="room")
    return reply.sightings.instances[0]


def test_the_first_answer_is_of_a_new_frame_with_its_depth_and_its_pose(node, camera):
    node.until(lambda: not any(node.node.count_subscribers(it) for it in ("image", "depth")), 60)
    camera.x, camera.metres, asked = 200, 2, node.now()
    seen = sighting(node)
    assert nanoseconds(seen.header.stamp) > nanoseconds(asked)
    assert (seen.instance.roi.x_offset, seen.instance.pose.position.z) == pytest.approx((180, 2))
    assert seen.viewpoint.pose.position.x == pytest.approx(20)


def test_an_image_that_was_taken_during_the_rest_is_placed(node, camera):
    camera.metres, camera.stamp = 3, None
    taken = node.until(lambda: camera.stamp)
    camera.has_tf = False
    depth, image = np.ones(SIZE, np.float32), table(("red", "mug", 200, 120, 20))
    parts = {"image": frame(image, taken), "depth": depth_frame(depth, taken)}
    seen = sighting(node, **parts, camera_info=camera_info(*SIZE[::-1]))
    assert seen.viewpoint.pose.position.x == pytest.approx(30)


def test_a_camera_that_hangs_shows_in_the_diagnostics_and_is_never_absent(node, camera):
    camera.is_on = False
    status, _ = node.health(until=lambda status, values: values["camera_rate_hz"] == "0.0")
    assert status.level == status.WARN and "frame arrived" in status.message
    with node.using(frame_wait=0.3):
        assert node.ask("the green mug").error_code == Answer.STALE_IMAGE
    camera.is_on = True
    assert node.ask("the green mug").outcome == Answer.ABSENT
    node.health(until=lambda status, _: "resting" in status.message)


def test_a_frame_from_before_tf_began_gives_way_to_one_that_can_be_placed(node):
    links = [link("hall", "eye", np.eye(4), second * 10**9) for second in (8, 9)]
    picture, metre = table(("red", "mug", 200, 120, 20)), np.ones((60, 100), np.float32)

    def of_eye(content):
        content.header.frame_id = "eye"
        return content

    assert node.change("deactivate") and node.change("activate")
    with (
        node.using(max_frame_age=60.0, target_frame="hall"),
        node.publisher(TFMessage, "/tf") as tf,
        node.publisher(CameraInfo, "camera_info") as info,
        node.publisher(Image, "depth") as depth,
        node.publisher(Image, "image") as image,
    ):
        info(camera_info(*SIZE[::-1]))
        depth(of_eye(depth_frame(metre, 7)))
        image(of_eye(frame(picture, 7)))
        result = node.send("the mug").get_result_async()
        tf(serialised(message("tf2_msgs/TFMessage", transforms=links)))
        depth(of_eye(depth_frame(metre, 8)))
        image(of_eye(frame(picture, 8)))
        answer = node.result(result).result.answer
    assert (answer.header.stamp.sec, answer.warnings) == (8, [])
