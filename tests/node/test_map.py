"""Poses in the map, and the memory node, on a walk that is replayed over real topics."""

from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from blobs import SIZE
from live import BLOBS, LATCHED, TOPICS, Live, camera_info, frame, player
from rig import start_node
from rooms import SECOND, link, message, mug, recording, render, serialised, sweep
from sesame_ros.memory import storage
from sesame_ros.memory.autosave import SAVE_EVERY
from sesame_ros.msg import Answer, Query, Sightings
from sesame_ros.node.client import SesameClient
from sesame_ros.objects.ids import FINDER_IDS, MEMORY_IDS
from sesame_ros.srv import Ask
from sesame_ros.vision.poses import moved
from sesame_ros.vision.upright import Roll
from tf2_msgs.msg import TFMessage

RED = mug(-0.8, 0, "red")


def xyz(vector):
    return [vector.x, vector.y, vector.z]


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
        node.connect(tf)
        with SesameClient(f"{node.namespace}/sesame") as client:
            lost = client.find("the red thing", **own_view())
            assert lost.instances[0].has_3d and "not located in 'map'" in lost.warnings[0]
            assert node.next("points").header.frame_id == "optical"
            assert node.next("markers").markers[1].header.frame_id == "optical"
            before, after = pose.copy(), pose.copy()
            before[0, 3], after[0, 3] = pose[0, 3] - 1, pose[0, 3] + 1
            links = [link("map", "optical", it, s * 10**9) for it, s in ((before, 4), (after, 6))]
            node.deliver(tf, serialised(message("tf2_msgs/TFMessage", transforms=links)))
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


@contextmanager
def told_of_tf(node, *links, topic="/tf_static"):
    with node.publisher(*TOPICS[topic]) as publish:
        publish(serialised(message("tf2_msgs/TFMessage", transforms=list(links))))
        with SesameClient(f"{node.namespace}/sesame") as client:
            yield client


def test_an_object_has_one_id_on_every_topic_and_in_every_conversation(node):
    reason = "vision_msgs is neither installed nor built from tests/vision_msgs"
    detections_kind = pytest.importorskip("vision_msgs.msg", reason=reason).Detection3DArray
    heard = {Sightings: [], detections_kind: []}
    listening = [
        node.node.create_subscription(kind, f"sesame/{topic}", heard[kind].append, 5)
        for kind, topic in ((Sightings, "sightings"), (detections_kind, "detections"))
    ]
    node.meet(node.name)
    with SesameClient(f"{node.namespace}/sesame") as client:
        (found,) = client.find("the red thing", **own_view()).instances
        client.find("the thing", **own_view())
    for _ in range(2):
        with SesameClient(f"{node.namespace}/sesame") as speaker:
            speaker.converse("the red box", **own_view())
    node.until(lambda: all(len(each) == 4 for each in heard.values()))
    for each in listening:
        node.node.destroy_subscription(each)
    (id_,) = {each.instances[0].id for each in heard[Sightings]}
    detections = [each.detections[0] for each in heard[detections_kind]]
    assert id_ in FINDER_IDS and {each.id for each in detections} == {str(id_)}
    assert [node.next("markers").markers[1].id for _ in range(4)] == [id_] * 4
    first = detections[0]
    assert (first.header.frame_id, first.results[0].hypothesis.class_id) == ("optical", found.label)
    assert (first.bbox.center, first.bbox.size) == (found.pose, found.size)


def test_a_body_frame_gives_way_to_its_optical_frame(node):
    view, turn = own_view(), np.eye(4)
    turn[:3, :3] = [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    view["camera"].header.frame_id = "head"
    with told_of_tf(node, link("head", "head_optical", turn)) as client:
        answer = client.find("the red thing", **view)
    in_optical, marker = (
        moved(RED.centre, np.linalg.inv(sweep()[1])),
        node.next("markers").markers[1],
    )
    assert (answer.header.frame_id, marker.header.frame_id) == ("head_optical", "head")
    assert xyz(answer.instances[0].pose.position) == pytest.approx(in_optical, abs=0.01)
    assert xyz(marker.pose.position) == pytest.approx(moved(in_optical, turn), abs=0.01)


@pytest.mark.parametrize("quarters", [1, 3])
def test_a_sideways_picture_is_shown_upright_even_with_no_depth(node, quarters):
    image, name = Roll(quarters).pixels(own_view()["image"]), f"side{quarters}_optical"
    query = Query(text="the red thing", image=frame(image, 5))
    query.image.header.frame_id = name
    with told_of_tf(node, link("base_link", name, Roll(quarters).pose(sweep()[1]))):
        # The node's second engine answers only a picture that lies on its long side.
        answer = node.call(Ask, "ask", query=query).answer
    mask = np.frombuffer(node.next("mask").data, np.uint8).reshape(image.shape[:2])
    assert answer.outcome == Answer.FOUND and np.array_equal(mask > 0, image[..., 0] > 200)


def test_an_image_with_no_stamp_is_not_placed_while_the_camera_moves(node):
    view = own_view()
    view["camera"].header.frame_id, view["camera"].header.stamp.sec = "roving_optical", 0
    links = [link("map", "roving_optical", it, s * SECOND) for s, it in enumerate(sweep(), 1)]
    with told_of_tf(node, *links, topic="/tf") as client:
        answer = client.converse("the red box", target_frame="map", **view)
        assert not client.sightings.instances[0].located and "no stamp" in answer.warnings[0]


def corrected(messages, shift):
    """With an odom frame, which lies `shift` metres along the map."""
    for topic, content in messages:
        if topic == "/tf":
            base, odom = content.transforms[0], np.eye(4)
            base.header.frame_id, odom[0, 3] = "odom", shift
            content.transforms.append(link("map", "odom", odom, base.header.stamp.sec * SECOND))
        yield topic, content


@contextmanager
def remembering(tmp_path, namespace):
    log, settings = (
        tmp_path / "log",
        {"memory_file": tmp_path / "room.memory", "transform_wait": 30},
    )
    with ExitStack() as stack:
        process = stack.enter_context(start_node(namespace, log, BLOBS, "memory", **settings))
        stack.callback(lambda: print(log.read_text()))
        stack.callback(process.terminate)
        stack.callback((peer := Live(namespace, process, log, "sesame_memory")).close)
        yield process, peer, stack.enter_context(SesameClient(f"{namespace}/sesame"))


def test_the_memory_follows_the_map_and_is_saved_as_it_goes_and_at_exit(tmp_path):
    views, saved, known = [([RED], pose) for pose in sweep()], tmp_path / "room.memory", []
    with remembering(tmp_path, "/mapper") as (process, peer, client), player(peer) as play:
        peer.node.create_subscription(Sightings, "sesame_memory/objects", known.append, LATCHED)
        assert client.search("the red thing").error_code == Answer.NO_IMAGE
        play(corrected(recording(views[:4]), 0))
        assert client.search("the red thing").outcome == Answer.FOUND
        (before,) = client.sightings.instances
        peer.until(saved.exists, 2 * SAVE_EVERY)
        assert storage.read(saved, 10).keyframes
        play(corrected(recording(views[4:], start=104), 0.5))
        peer.until(lambda: [it for it in known[-1].instances if it.pose.pose.position.x > -0.5])
        (after,) = known[-1].instances
        assert after.id == before.id and after.id in MEMORY_IDS
        assert after.pose.pose.position.x == pytest.approx(-0.3, abs=0.01)
        process.terminate()
        assert process.wait(30) == 0
    poses = [each.pose[0, 3] for each in storage.read(saved, 10).keyframes]
    assert poses == pytest.approx(np.linspace(-0.7, 1.7, 7))


def test_the_memory_node_finds_saves_forgets_and_shows(tmp_path):
    saved, shown = tmp_path / "room.memory", []
    with ExitStack() as stack:
        _, peer, client = stack.enter_context(remembering(tmp_path, "/walker"))
        peer.node.create_subscription(MarkerArray, "sesame_memory/markers", shown.append, LATCHED)

        def call(name):
            return peer.call(Trigger, name)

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
