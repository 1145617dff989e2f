"""The tracker's process, with the real SAM 2, beside the shared node."""

from contextlib import ExitStack

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from sensor_msgs.msg import CameraInfo, Image

from blobs import SIZE, table
from live import PATIENT, burst, camera_info, depth_frame, frame
from rig import Peer, query, start_node
from rooms import link, message, serialised
from sesame_ros.action import Track
from sesame_ros.msg import Answer, TrackUpdate
from sesame_ros.srv import Converse
from tf2_msgs.msg import TFMessage


class Rig:
    """A camera 1 m from a wall, on which a red disc stands at `x`. `x` = None stops the camera."""

    def __init__(self, node):
        self.node, self.x = node, 100
        self.action = ActionClient(node.node, Track, "sesame_tracker/track")
        topics = {"image": Image, "depth": Image, "camera_info": CameraInfo, "/tf": TFMessage}
        self.out = {name: node.node.create_publisher(it, name, 5) for name, it in topics.items()}
        self.timer = node.node.create_timer(0.2, self.publish)

    def publish(self):
        if self.x is None:
            return
        stamp, pose = self.node.now(), np.eye(4)
        pose[0, 3] = 10
        tf = link("map", "camera", pose, stamp.sec * 10**9 + stamp.nanosec)
        self.out["/tf"].publish(serialised(message("tf2_msgs/TFMessage", transforms=[tf])))
        self.out["camera_info"].publish(camera_info(*SIZE[::-1]))
        self.out["depth"].publish(depth_frame(np.full(SIZE, 1000, np.uint16), stamp))
        things = ("red", "mug", self.x, 120, 25), ("blue", "mug", 320, 120, 25)
        self.out["image"].publish(frame(table(*things), stamp))

    def send(self, text="", id_="", **fields):
        heard = []
        goal = Track.Goal(query=query(text, id=id_), **fields)
        sent = self.action.send_goal_async(goal, lambda news: heard.append(news.feedback.update))
        return self.node.result(sent), heard

    def end(self, goal):
        return self.node.result(goal.get_result_async())

    def until_at(self, heard, x):
        """The next update in which the object is TRACKING there."""

        def is_there(update):
            roi = update.sighting.instance.roi
            return update.state == update.TRACKING and abs(roi.x_offset + roi.width / 2 - x) < 4

        heard.clear()
        return self.node.until(lambda: next(filter(is_there, heard), None), 60)

    def close(self):
        self.action.destroy()
        self.node.node.destroy_timer(self.timer)
        for each in self.out.values():
            self.node.node.destroy_publisher(each)


@pytest.fixture(scope="module")
def rig(_node, tmp_path_factory):
    log = tmp_path_factory.mktemp("tracker") / "log"
    with ExitStack() as stack:
        process = stack.enter_context(
            start_node(_node.namespace, log, command="tracker", device="cpu", max_frame_age=5.0)
        )
        stack.callback(lambda: print(log.read_text()))
        stack.callback(process.terminate)
        stack.enter_context(_node.using(**PATIENT))
        stack.callback((rig := Rig(_node)).close)
        _node.until(lambda: rig.action.server_is_ready() or process.poll() is not None)
        assert process.poll() is None
        _node.meet("sesame_tracker")
        yield rig


def listeners(rig):
    subscriptions = rig.node.node.get_subscriptions_info_by_topic(f"{rig.node.namespace}/image")
    return {each.node_name for each in subscriptions}


def test_it_follows_loses_and_finds_again_until_cancelled(rig):
    assert listeners(rig) == {"sesame"}
    goal, heard = rig.send("bring me the red thing", target_frame="map")
    first = rig.until_at(heard, 100).sighting
    rig.x = 125
    rig.until_at(heard, 125)
    seen = rig.node.until(lambda: heard[-1].sighting.located and heard[-1].sighting, 30)
    assert (seen.pose.header.frame_id, seen.header.frame_id) == ("map", "camera")
    assert seen.instance.pose.position.x == pytest.approx(-0.15, abs=0.01)
    assert seen.pose.pose.position.x == pytest.approx(9.85, abs=0.01)
    rig.x = -60
    gone = rig.node.until(lambda: heard[-1].state != TrackUpdate.TRACKING and heard[-1], 30)
    assert not gone.sighting.instance.mask.data and not gone.sighting.located
    rig.x = 100
    assert rig.until_at(heard, 100).sighting.id == gone.sighting.id == first.id != 0
    goal.cancel_goal_async()
    ended = rig.end(goal)
    assert (ended.status, ended.result.answer.outcome) == (GoalStatus.STATUS_CANCELED, Answer.FOUND)
    assert ended.result.last.sighting.id == first.id
    rig.node.until(lambda: listeners(rig) == {"sesame"}, 10)


def test_a_tracked_object_is_a_pose_topic_and_a_tf_frame(rig):
    node, poses, links = rig.node.node, [], []
    listening = [
        node.create_subscription(PoseStamped, "sesame_tracker/pose", poses.append, 5),
        node.create_subscription(TFMessage, "/tf", lambda it: links.extend(it.transforms), 50),
    ]
    rig.node.meet("sesame_tracker")
    goal, heard = rig.send("the red thing", target_frame="map")
    name = f"{rig.node.namespace[1:]}/sesame_tracker/object_{rig.until_at(heard, 100).sighting.id}"
    own = rig.node.until(lambda: poses and [it for it in links if it.child_frame_id == name], 30)
    goal.cancel_goal_async()
    rig.end(goal)
    for each in listening:
        node.destroy_subscription(each)
    assert poses[0].header.frame_id == own[0].header.frame_id == "map" and own[0].header.stamp.sec
    assert (poses[0].pose.position.x, own[0].transform.translation.x) == pytest.approx(
        (9.8, 9.8), abs=0.01
    )


def test_a_false_premise_ends_the_goal_with_its_correction(rig):
    goal, heard = rig.send("the green thing")
    ended = rig.end(goal)
    assert (ended.status, ended.result.answer.outcome) == (
        GoalStatus.STATUS_SUCCEEDED,
        Answer.ABSENT,
    )
    assert "Did you mean the red thing?" in ended.result.answer.reply and not heard


def test_a_plural_follows_each_object_or_says_that_there_is_no_room(rig):
    def columns(heard):
        seen = [each.sighting for each in heard if each.state == each.TRACKING]
        return {each.id: round(each.instance.roi.x_offset, -2) for each in seen}

    both, heard = rig.send("the things", "plural")
    rig.node.until(lambda: len(columns(heard)) == 2, 120)
    assert sorted(columns(heard).values()) == [100, 300]
    single, _ = rig.send("the red thing")
    crowded, heard = rig.send("the things", "plural")
    refusal = rig.end(crowded).result.answer
    assert (refusal.error_code, heard) == (Answer.BUSY, [])
    assert "2 objects were found, and there is room for 1" in refusal.error_msg
    for goal in (both, single):
        goal.cancel_goal_async()
        assert rig.end(goal).status == GoalStatus.STATUS_CANCELED


def test_a_goal_ends_with_its_own_client_and_with_no_other(rig):
    def goals():
        values = rig.node.health("sesame_tracker")[1]
        return int(values["queue"]) + values["running"].count("tracking")

    planner = Peer(rig.node.namespace)
    action = ActionClient(planner.node, Track, "sesame_tracker/track")
    planner.until(action.server_is_ready)
    planner.meet("sesame_tracker")
    mine, heard = rig.send("the red thing")
    planner.result(action.send_goal_async(Track.Goal(query=query("the blue thing"))))
    rig.node.until(lambda: goals() == 2, 30)
    action.destroy()
    planner.close()
    rig.node.until(lambda: goals() == 1, 60)
    rig.until_at(heard, 100)
    mine.cancel_goal_async()
    assert rig.end(mine).status == GoalStatus.STATUS_CANCELED


def test_every_goal_of_a_burst_ends(rig):
    goal = Track.Goal(query=query("", id="no such answer"))
    codes = [each.error_code for each in burst(rig.node, Track, "sesame_tracker/track", goal)]
    assert set(codes) == {Answer.BAD_QUERY, Answer.BUSY}


def test_an_offer_from_a_conversation_then_a_fifth_goal_then_a_dead_camera(rig):
    asked = query("the green mug", id="offer")
    [offer] = rig.node.call(Converse, "converse", query=asked).sightings.alternatives
    rig.x = 110
    goal, heard = rig.send(sighting_id=offer.id)
    assert rig.until_at(heard, 110).sighting.id == offer.id
    unknown = [rig.send(id_="no such answer", sighting_id=offer.id)[0] for _ in range(4)]
    rig.x = None
    codes = [rig.end(each).result.answer.error_code for each in unknown]
    assert codes == [Answer.BAD_QUERY] * 3 + [Answer.BUSY]
    ended = rig.end(goal)
    assert ended.status == GoalStatus.STATUS_ABORTED
    assert ended.result.answer.error_code == Answer.STALE_IMAGE
    assert ended.result.last.state == TrackUpdate.LOST
