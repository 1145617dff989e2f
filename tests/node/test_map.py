"""Poses in the map, and the memory node, on a walk that is replayed over real topics."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from blobs import SIZE
from live import camera_info
from rig import Peer, start_node
from rooms import link, message, mug, recording, render, serialised, sweep
from sesame_ros.msg import Answer, Sightings
from sesame_ros.node.client import SesameClient
from sesame_ros.vision.poses import moved
from tf2_msgs.msg import TFMessage

RED = mug(-0.8, 0, "red")
LATCHED = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {
    "/tf_static": (TFMessage, "/tf_static", LATCHED),
    "/tf": (TFMessage, "/tf", 5),
    "/camera/color/image_raw": (Image, "image", 5),
    "/camera/aligned_depth_to_color/image_raw": (Image, "depth", 5),
    "/camera/color/camera_info": (CameraInfo, "camera_info", 5),
}


def xyz(vector):
    return [vector.x, vector.y, vector.z]


@contextmanager
def player(peer):
    publishers = {name: peer.node.create_publisher(*about) for name, about in TOPICS.items()}
    peer.until(lambda: all(each.get_subscription_count() for each in publishers.values()))
    peer.pause(0.3)

    def play(messages):
        for topic, content in messages:
            publishers[topic].publish(serialised(content))
            peer.pause(0.04)

    try:
        yield play
    finally:
        for each in publishers.values():
            peer.node.destroy_publisher(each)


def own_view():
    """What the shared node's second engine answers: its size, with square pixels."""
    image, depth, _ = render([RED], sweep()[1], SIZE[1])
    info = camera_info(SIZE[1], SIZE[0], 400.0, 400.0, 199.5, 119.5)
    info.header.frame_id, info.header.stamp.sec = "optical", 5
    return {"image": image[30:-30], "depth": depth.metres[30:-30], "camera": info}


def test_every_pose_comes_in_the_target_frame_at_the_images_stamp(node):
    heard, pose = [], sweep()[1]
    listening = node.node.create_subscription(Sightings, "sesame/sightings", heard.append, 5)
    assert node.set(target_frame="map", transform_wait=0.2).successful
    tf = node.node.create_publisher(TFMessage, "/tf", 5)
    try:
        node.until(tf.get_subscription_count)
        with SesameClient(f"{node.namespace}/sesame") as client:
            lost = client.find("the red thing", **own_view())
            assert lost.instances[0].has_3d and "not located in 'map'" in lost.warnings[0]
            assert node.next("points").header.frame_id == "optical"
            assert node.next("markers").markers[1].header.frame_id == "optical"
            before, after = pose.copy(), pose.copy()
            before[0, 3], after[0, 3] = pose[0, 3] - 1, pose[0, 3] + 1
            links = [link("map", "optical", it, s * 10**9) for it, s in ((before, 4), (after, 6))]
            tf.publish(serialised(message("tf2_msgs/TFMessage", transforms=links)))
            answers = [client.find("the red thing", **own_view()) for _ in range(2)]
        node.until(lambda: len(heard) == 3)
    finally:
        node.set(target_frame="", transform_wait=1.0)
        node.node.destroy_publisher(tf)
        node.node.destroy_subscription(listening)
    unplaced, seen, again = (each.instances[0] for each in heard)
    assert not unplaced.located and seen.located and seen.id == again.id != 0
    assert xyz(seen.pose.pose.position) == pytest.approx(RED.centre, abs=0.01)
    assert xyz(seen.pose.pose.orientation)[:2] == pytest.approx([0, 0], abs=1e-6)
    assert xyz(seen.viewpoint.pose.position) == pytest.approx(pose[:3, 3])
    in_camera = np.array(xyz(answers[0].instances[0].pose.position))
    assert moved(in_camera, pose) == pytest.approx(RED.centre, abs=0.01)
    cloud, marker = node.next("points"), node.next("markers").markers[1]
    assert cloud.header.frame_id == marker.header.frame_id == seen.pose.header.frame_id == "map"
    assert np.abs(np.frombuffer(cloud.data, "<f4").reshape(-1, 3) - RED.centre).max() < 0.06


def test_the_memory_node_finds_saves_forgets_and_shows(tmp_path):
    program, saved = [str(Path(__file__).parents[1] / "blob_node.py")], tmp_path / "room.memory"
    with ExitStack() as stack:
        process = stack.enter_context(
            start_node("/walker", tmp_path / "log", program, "memory", memory_file=saved)
        )
        stack.callback(lambda: print((tmp_path / "log").read_text()))
        stack.callback(process.terminate)
        stack.callback((peer := Peer("/walker")).close)
        client, shown = stack.enter_context(SesameClient("/walker/sesame")), []
        peer.node.create_subscription(MarkerArray, "sesame_memory/markers", shown.append, LATCHED)
        services = {
            name: peer.node.create_client(Trigger, f"sesame_memory/{name}")
            for name in ("save", "load", "clear")
        }

        def call(name):
            peer.until(services[name].service_is_ready)
            return peer.result(services[name].call_async(Trigger.Request()))

        play = stack.enter_context(player(peer))
        assert client.search("the red thing").error_code == Answer.NO_IMAGE
        play(recording([([RED], pose) for pose in sweep()]))
        assert client.search("the red thing").outcome == Answer.FOUND
        (seen,) = client.sightings.instances
        assert xyz(seen.pose.pose.position) == pytest.approx(RED.centre, abs=0.01)
        assert (seen.pose.header.frame_id, seen.header.stamp.sec) == ("map", 102)
        assert xyz(seen.viewpoint.pose.position) == pytest.approx(sweep()[2][:3, 3])
        client.search("the red thing", target_frame="optical")
        now = moved(RED.centre, np.linalg.inv(sweep()[-1]))
        assert xyz(client.sightings.instances[0].pose.pose.position) == pytest.approx(now, abs=0.01)
        peer.until(lambda: shown and {it.ns for it in shown[-1].markers} >= {"views", "objects"})

        assert call("save").message == "7 views" and call("clear").message == "0 views"
        assert call("load").success
        play(recording([([], pose) for pose in sweep()[:3]], start=50))  # the clock jumps back
        assert "gone" in client.search("the red thing").reply
        saved.write_text("not a memory")
        assert "damaged" in call("load").message
