"""Cameras, depth and clocks as robots have them."""

from array import array

import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String

from helpers import iou
from live import PATIENT, camera_info, depth_frame, frame
from sesame_ros.answer import Query
from sesame_ros.messages.answers import full_mask
from sesame_ros.msg import Answer


@pytest.fixture
def camera(node):
    with node.publisher(Image, "image") as publish:
        yield publish


def with_depth(node, found, values):
    height, width = found.mask.shape
    info = camera_info(width, height)
    return node.ask(**found.whole, depth=depth_frame(values), camera_info=info)


@pytest.mark.parametrize(
    ("qos", "stamp"), [(qos_profile_sensor_data, 11), (QoSProfile(depth=5), 12)]
)
def test_frames_arrive_with_either_reliability(node, found, qos, stamp):
    topic = node.node.create_publisher(Image, "image", qos)
    timer = node.node.create_timer(0.1, lambda: topic.publish(frame(found.pixels, stamp)))
    try:
        answer = node.ask(**found.of_camera, not_before=Time(sec=stamp))
        node.health(until=lambda _, values: float(values["camera_rate_hz"]) > 0)
    finally:
        node.node.destroy_timer(timer)
        node.node.destroy_publisher(topic)
    assert (answer.outcome, answer.header.stamp.sec) == (Answer.FOUND, stamp)
    assert node.next("mask").header == answer.header


def test_diagnostics_name_the_cause_of_lost_frames(node):
    if "fastrtps" not in get_rmw_implementation_identifier():
        pytest.skip("only Fast DDS is known to lose them")
    large = serialize_message(frame(np.zeros((2160, 3840, 3), np.uint8)))
    with node.publisher(Image, "image", qos_profile_sensor_data) as publish:
        for _ in range(30):
            for message in (large, large, large, frame(np.zeros((8, 8, 3), np.uint8))):
                publish(message)
            if "is being lost" in (status := node.health()[0]).message:
                break
    assert status.level == status.WARN and f"% of {node.namespace}/image" in status.message
    assert "fastdds_large_images.xml" in status.message


def test_the_command_topic_uses_the_camera(node, found, camera):
    with node.publisher(String, "sesame/command") as publish:
        camera(frame(found.pixels, 13))
        publish(String(data="Bring me the mug, please"))
        answer = node.next("answer")
    assert (answer.expression, answer.header.stamp.sec) == ("the mug", 13)


def test_padded_bgr_gives_the_same_mask(node, found, camera):
    rows = np.pad(found.pixels[..., ::-1].reshape(len(found.pixels), -1), [(0, 0), (0, 16)])
    padded = frame(found.pixels, 14)
    padded.encoding, padded.step, padded.data = "bgr8", rows.shape[1], array("B", rows.tobytes())
    camera(padded)
    answer = node.ask(**found.of_camera)
    assert answer.header.stamp.sec == 14
    assert iou(full_mask(answer, answer.instances[0]), found.mask) >= 0.999


def test_a_corrupt_compressed_frame_fails_until_a_good_one_comes(node, found):
    png = cv2.imencode(".png", found.pixels[..., ::-1])[1].tobytes()
    with node.publisher(CompressedImage, "image/compressed") as publish:
        publish(CompressedImage(format="png", data=array("B", png[:200])))
        assert node.ask(**found.of_camera).error_code == Answer.BAD_IMAGE
        publish(CompressedImage(format="png", data=array("B", png)))
        assert node.ask(**found.of_camera).reply == found.reply


@pytest.fixture(scope="module")
def two_frames(found, release_engine):
    """Each with the answer that it gets with no node."""
    return [
        (pixels, release_engine.ask(release_engine.observe(pixels), Query(**found.of_camera)))
        for pixels in (found.pixels, found.pixels[:, ::-1])
    ]


@pytest.mark.parametrize("stamps", [(7, 7), (0, 0), (10, 0)])
def test_each_frame_is_answered_from_its_own_pixels(node, found, camera, two_frames, stamps):
    presences = []
    for (pixels, offline), stamp in zip(two_frames, stamps, strict=True):
        camera(frame(pixels, stamp))
        answer = node.ask(**found.of_camera)
        assert (answer.header.stamp.sec, answer.reply) == (stamp, offline.reply)
        assert iou(np.array(node.next("mask").data) > 0, offline.mask.ravel()) >= 0.999
        presences.append((offline.reply, offline.mask.sum()))
    assert presences[0] != presences[1]


def test_a_dead_camera_is_stale_and_never_absent(node, denied, camera):
    with node.using(max_frame_age=0.5):
        camera(frame(denied.pixels))
        node.pause(0.6)
        assert node.ask(**denied.of_camera).error_code == Answer.STALE_IMAGE
    camera(frame(denied.pixels))
    assert node.ask(**denied.of_camera).outcome == Answer.ABSENT


def test_a_frame_that_is_delivered_late_is_stale(node, found, camera):
    camera(frame(found.pixels, node.now().sec - 60))
    answer = node.ask(**found.of_camera)
    assert answer.error_code == Answer.STALE_IMAGE
    assert "max_stamp_lag" in answer.error_msg


def test_not_before_waits_for_a_later_frame(node, found, camera):
    camera(frame(found.pixels, 20))
    result = node.send(**found.of_camera, not_before=Time(sec=22)).get_result_async()
    camera(frame(found.pixels, 21))
    node.pause(0.8)
    assert not result.done()
    camera(frame(found.pixels, 22))
    assert node.result(result).result.answer.header.stamp.sec == 22


def test_a_deadline_holds_while_simulated_time_is_paused(node, found, camera):
    best_effort = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # as it is read
    with node.using(use_sim_time=True), node.publisher(Clock, "/clock", best_effort) as tick:
        tick(Clock(clock=Time(sec=100)))
        camera(frame(found.pixels, 100))
        late = node.ask(**found.of_camera, not_before=Time(sec=101), timeout=0.5)
        assert late.error_code == Answer.TIMEOUT
        assert node.ask(**found.of_camera).outcome == Answer.FOUND
        tick(Clock(clock=Time(sec=1)))  # the bag loops
        camera(frame(found.pixels, 1))
        assert node.ask(**found.of_camera).header.stamp.sec == 1


@pytest.mark.parametrize("value", [np.uint16(800), np.float32(0.8)])
def test_depth_in_either_unit_with_holes(node, found, value):
    values = np.full(found.mask.shape, value)
    values[::4] = 0
    if values.dtype == np.float32:
        values[::8], values[::12] = np.nan, np.inf
    [instance] = with_depth(node, found, values).instances
    assert instance.has_3d
    assert instance.pose.position.z == pytest.approx(0.8, abs=1e-3)
    assert instance.valid_depth_fraction == pytest.approx(0.75, abs=0.03)
    points = np.frombuffer(node.next("points").data, "<f4").reshape(-1, 3)
    assert len(points) > 100
    assert np.allclose(points[:, 2], 0.8)
    assert node.next("markers").markers[1].pose == instance.pose


@pytest.mark.parametrize(
    ("value", "cause"), [(np.uint8(80), "mono8"), (np.uint16(0), "too few of its pixels")]
)
def test_unusable_depth_keeps_the_mask_and_says_why(node, found, value, cause):
    answer = with_depth(node, found, np.full(found.mask.shape, value))
    assert (answer.outcome, answer.instances[0].has_3d) == (Answer.FOUND, False)
    assert cause in answer.warnings[0]


def test_the_depth_nearest_the_frames_stamp_is_used(node, found, camera):
    height, width = found.mask.shape
    with (
        node.publisher(Image, "depth", 10) as depth,
        node.publisher(CameraInfo, "camera_info") as info,
    ):
        info(camera_info(width, height))
        for second in (30, 31, 32):
            depth(depth_frame(np.full((height, width), second * 100, np.uint16), second))
        camera(frame(found.pixels, 31))
        assert node.ask(**found.of_camera).instances[0].pose.position.z == pytest.approx(3.1)
        camera(frame(found.pixels, 40))
        answer = node.ask(**found.of_camera)
    assert not answer.instances[0].has_3d
    assert "max_depth_offset" in answer.warnings[0]


def test_depth_that_trails_its_image_is_waited_for(node, found, camera):
    height, width = found.mask.shape
    with (
        node.using(**PATIENT),
        node.publisher(Image, "depth") as depth,
        node.publisher(CameraInfo, "camera_info") as info,
    ):
        info(camera_info(width, height))
        depth(depth_frame(np.full((height, width), 1000, np.uint16), 44))
        result = node.send(**found.of_camera, not_before=Time(sec=45)).get_result_async()
        camera(frame(found.pixels, 45))
        depth(depth_frame(np.full((height, width), 2000, np.uint16), 45))
        assert node.result(result).result.answer.instances[0].pose.position.z == pytest.approx(2)


def test_a_frame_whose_depth_was_lost_gives_way_to_the_next(node, found, camera):
    with (
        node.using(**PATIENT),
        node.publisher(Image, "depth") as depth,
        node.publisher(CameraInfo, "camera_info") as info,
    ):
        info(camera_info(*found.mask.shape[::-1]))
        camera(frame(found.pixels, 60))
        result = node.send(**found.of_camera).get_result_async()
        node.pause(1.2)  # for longer than depth trails
        camera(frame(found.pixels, 61))
        depth(depth_frame(np.full(found.mask.shape, 2000, np.uint16), 61))
        answer = node.result(result).result.answer
    assert (answer.header.stamp.sec, answer.instances[0].has_3d) == (61, True)


def test_the_very_first_depth_is_waited_for_and_may_be_compressed(node, found):
    assert node.change("deactivate") and node.change("activate")
    png = cv2.imencode(".png", np.full(found.mask.shape, 1500, np.uint16))[1].tobytes()
    packed = CompressedImage(format="16UC1; compressedDepth", data=array("B", bytes(12) + png))
    packed.header.stamp.sec = 47
    with (
        node.using(**PATIENT),
        node.publisher(CompressedImage, "depth/compressedDepth") as depth,
        node.publisher(CameraInfo, "camera_info") as info,
        node.publisher(Image, "image") as camera,
    ):
        info(camera_info(*found.mask.shape[::-1]))
        result = node.send(**found.of_camera, not_before=Time(sec=47)).get_result_async()
        camera(frame(found.pixels, 47))
        depth(packed)
        answer = node.result(result).result.answer
    assert answer.instances[0].pose.position.z == pytest.approx(1.5)


def test_not_before_on_the_wall_clock_holds_in_simulated_time(node, found, camera):
    with node.using(use_sim_time=True):
        camera(frame(found.pixels, 48))
        result = node.send(**found.of_camera, not_before=node.now()).get_result_async()
        camera(frame(found.pixels, 49))
        assert node.result(result).result.answer.header.stamp.sec == 49


def test_by_default_a_slow_look_ahead_leaves_no_encoding_for_the_query(node, found, camera):
    slow, stages = found.pixels.copy(), []
    slow[0, 0] = 1, 2, 3
    with node.using(look_ahead=True):
        camera(frame(slow, 50))
        node.until(lambda: "encoding slowly" in node.log.read_text())
        camera(frame(found.pixels[::-1], 51))
        goal = node.send(**found.of_camera, feedback=lambda it: stages.append(it.feedback.stage))
        node.until(lambda: "see" in stages, 60)
        answer = node.result(goal.get_result_async()).result.answer
    assert answer.header.stamp.sec == 50
    assert "encode" not in stages
