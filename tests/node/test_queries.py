"""Each way to ask, each way to fail, and exactly one answer every time."""

from array import array
from collections import Counter

import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image

from blobs import table
from helpers import iou
from live import frame
from rig import Peer, query
from sesame_ros.action import Find
from sesame_ros.answer import Outcome
from sesame_ros.errors import ErrorCode
from sesame_ros.messages.answers import full_mask
from sesame_ros.messages.camera import to_mask, to_rgb
from sesame_ros.msg import Answer, Query
from sesame_ros.node.client import SesameClient

QUICK = {"text": "the mug", "image": frame(table(("red", "mug", 99, 99, 20)))}


def finish(node, goal):
    done = node.result(goal.get_result_async())
    return done.status, done.result.answer


def hold_up(node, found, id_):
    stages = []
    goal = node.send(**found.whole, id=id_, feedback=lambda n: stages.append(n.feedback.stage))
    node.until(lambda: "encode" in stages)
    return goal


def hear(node, **counts):
    """At least that many on each topic, and any more that follow closely."""
    node.until(lambda: all(len(node.heard[it]) >= count for it, count in counts.items()), 60)
    node.pause(0.2)


def test_the_message_constants_are_the_plain_types():
    for each in (*Outcome, *ErrorCode):
        assert getattr(Answer, each.name) == each


def test_the_service_answers_as_the_authors_code_does(node, found):
    answer = node.ask(**found.whole, id="first")
    assert (answer.outcome, answer.reply, answer.id) == (Answer.FOUND, found.reply, "first")
    assert iou(full_mask(answer, answer.instances[0]), found.mask) >= 0.999
    assert node.next("answer") == answer
    mask = node.next("mask")
    assert (mask.encoding, set(mask.data), mask.header.frame_id) == ("mono8", {0, 255}, "camera")
    assert iou(to_mask(mask), found.mask) >= 0.999
    assert to_rgb(node.next("overlay")).shape == found.pixels.shape
    assert not node.heard["correction"]


def test_absent_is_a_succeeded_goal_with_a_correction_and_an_empty_mask(node, denied):
    status, answer = finish(node, node.send(**denied.whole))
    assert (status, answer.outcome) == (GoalStatus.STATUS_SUCCEEDED, Answer.ABSENT)
    correction = node.next("correction")
    assert answer.id
    assert (correction.id, correction.reply) == (answer.id, denied.reply)
    assert not to_mask(node.next("mask")).any()


def test_the_query_topic(node, found):
    with node.publisher(Query, "sesame/query") as publish:
        publish(query(**found.whole, id="by topic"))
        answer = node.next("answer")
    assert (answer.id, answer.outcome) == ("by topic", Answer.FOUND)


def test_each_answer_has_its_reasons(node):
    answer, refused = node.ask(**QUICK), node.ask(" ")
    why, none = node.next("reasons"), node.next("reasons")
    [reason] = why.reasons
    assert (why.id, reason.words, reason.chance) == (answer.id, "the mug", answer.presence)
    assert reason.roi == answer.instances[0].roi
    assert (none.id, none.reasons) == (refused.id, [])


def test_a_still_scene_is_encoded_once_and_a_changed_one_again(node, found):
    def is_encoded(pixels, stamp):
        stages, asked = [], found.whole | {"image": frame(pixels, stamp)}
        goal = node.send(**asked, feedback=lambda news: stages.append(news.feedback.stage))
        node.until(lambda: "see" in stages, 60)
        assert finish(node, goal)[1].header.stamp.sec == stamp
        return "encode" in stages

    (changed := found.pixels.copy())[:6, :6] ^= 128
    node.ask(**QUICK)
    frames = found.pixels, found.pixels ^ 1, changed
    assert [is_encoded(it, stamp) for stamp, it in enumerate(frames)] == [True, False, True]


def test_feedback_names_the_stages(node, found):
    stages = []
    goal = node.send(**found.whole, feedback=lambda n: stages.append(n.feedback.stage))
    node.until(lambda: "segment" in stages, 60)  # rclpy drops feedback that trails the result
    finish(node, goal)
    assert [stage for stage in stages if stage in ("see", "segment")] == ["see", "segment"]


NARROW = Image(width=1920, height=2, step=3840, encoding="rgb8", data=array("B", bytes(7680)))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"image": Image()}, Answer.NO_IMAGE, ["/image"]),
        ({"text": " \n"}, Answer.BAD_QUERY, ["empty"]),
        ({"text": "x" * 2001}, Answer.BAD_QUERY, ["2001", "2000"]),
        ({"image": NARROW}, Answer.BAD_IMAGE, ["step 3840", "width 1920"]),
        ({"id": "memory"}, Answer.OUT_OF_MEMORY, ["memory"]),
        ({"id": "shapes"}, Answer.MODEL_ERROR, ["shapes"]),
        ({"id": "slow 60", "timeout": 0.3}, Answer.TIMEOUT, ["0.3 s"]),
    ],
)
def test_a_failure_has_its_code_and_costs_one_query(node, found, change, code, words):
    status, answer = finish(node, node.send(**found.whole | change))
    assert (status, answer.outcome) == (GoalStatus.STATUS_ABORTED, Answer.ERROR)
    assert answer.error_code == code
    assert all(word in answer.error_msg for word in words), answer.error_msg
    assert node.ask(**found.whole).outcome == Answer.FOUND
    hear(node, answer=2, mask=1)
    assert [each.error_code for each in node.heard["answer"]] == [code, Answer.NONE]
    assert len(node.heard["mask"]) == 1


def test_a_goal_is_accepted_and_cancelled_while_the_model_is_busy(node, found):
    running, queued = hold_up(node, found, "slow 600"), node.send(**found.whole)
    for goal in (queued, running):
        assert node.result(goal.cancel_goal_async()).goals_canceling
        status, answer = finish(node, goal)
        assert (status, answer.error_code) == (GoalStatus.STATUS_CANCELED, Answer.CANCELLED)
    assert node.ask(**found.whole).outcome == Answer.FOUND  # so the model did stop


def test_work_that_finishes_after_its_cancel_publishes_nothing(node, found, denied):
    goal = hold_up(node, found, "stuck 3")
    node.result(goal.cancel_goal_async())
    node.ask(**denied.whole)
    hear(node, answer=2, mask=1)
    assert [each.outcome for each in node.heard["answer"]] == [Answer.ERROR, Answer.ABSENT]
    assert [to_mask(mask).any() for mask in node.heard["mask"]] == [False]


def test_a_cancel_at_any_moment_leaves_one_terminal_state(node):
    latency = node.ask(**QUICK, id="slow 0.05").latency.nanosec / 1e9
    ends = {GoalStatus.STATUS_SUCCEEDED: Answer.NONE, GoalStatus.STATUS_CANCELED: Answer.CANCELLED}
    for number in range(30):
        goal = node.send(**QUICK, id=f"slow 0.0500{number:02}")
        node.pause(latency * number / 20)
        accepted = bool(node.result(goal.cancel_goal_async()).goals_canceling)
        status, answer = finish(node, goal)
        assert answer.error_code == ends[status]
        assert accepted == (status == GoalStatus.STATUS_CANCELED)
    hear(node, answer=31)
    assert list(Counter(each.id for each in node.heard["answer"]).values()) == [1] * 31


def test_the_goal_of_a_client_that_has_gone_is_dropped(node, found):
    planner = Peer(node.namespace)
    planner.wait_for_node()
    planner.send(**found.whole, id="slow 600", timeout=600)
    planner.close()
    answer = node.next("answer")
    assert (answer.id, answer.error_code) == ("slow 600", Answer.CANCELLED)


def test_a_new_clients_first_answer_has_its_overlay(node):
    pixels = table(("red", "mug", 99, 99, 20))
    for _ in range(3):
        with SesameClient(f"{node.namespace}/sesame", overlays=True) as client:
            assert client.overlay(client.find("the mug", image=pixels)).shape == pixels.shape


def test_a_full_queue_says_busy(node, found):
    running = hold_up(node, found, "slow 600")
    queued = [node.send(**QUICK) for _ in range(16)]
    assert node.ask(**found.whole).error_code == Answer.BUSY
    assert node.health()[1]["queue"] == "16"
    running.cancel_goal_async()
    assert {finish(node, goal)[1].outcome for goal in queued} == {Answer.FOUND}


def test_every_query_of_a_burst_is_answered(node):
    deep = QoSProfile(depth=1000)
    find = ActionClient(node.node, Find, "sesame/find", goal_service_qos_profile=deep)
    publisher = node.node.create_publisher(Query, "sesame/query", deep)
    node.until(lambda: publisher.get_subscription_count() and find.server_is_ready())
    node.meet(node.name)
    for number in range(300):
        publisher.publish(Query(text="the mug", id=str(number)))
    goals = [find.send_goal_async(Find.Goal(query=Query(text="the mug"))) for _ in range(100)]
    node.until(lambda: len(node.heard["answer"]) == 400 and all(each.done() for each in goals), 60)
    assert len({each.id for each in node.heard["answer"]}) == 400
    find.destroy()
    node.node.destroy_publisher(publisher)


def test_diagnostics_report_a_model_fault_until_it_recovers(node, found):
    node.ask(**found.whole, id="shapes")
    assert node.health()[0].level == DiagnosticStatus.ERROR
    node.ask(**found.whole)
    status, values = node.health()
    assert (status.level, values["camera_rate_hz"]) == (DiagnosticStatus.WARN, "0.0")
    assert "no frame" in status.message
    assert float(values["latency_p95_s"]) > 0
    assert int(values["memory_mb"]) > 100


def test_every_parameter_is_described(node):
    names = set(node.call(ListParameters, "list_parameters").result.names)
    ours = sorted(names - {"use_sim_time", "start_type_description_service"})
    described = node.call(DescribeParameters, "describe_parameters", names=ours).descriptors
    assert len(described) == len(ours) > 20
    assert all(each.description for each in described)


@pytest.mark.parametrize(
    "change", [{"found_above": 0.2}, {"max_waiting": 0}, {"frame_wait": "soon"}, {"model": "small"}]
)
def test_a_bad_parameter_is_refused_by_name(node, change):
    result = node.set(**change)
    assert not result.successful
    assert next(iter(change)) in result.reason


def test_a_limit_changes_live(node, found):
    assert node.set(max_characters=5).successful
    assert node.ask(**found.whole).error_code == Answer.BAD_QUERY
    assert node.set(max_characters=2000, default_timeout=45).successful
    assert node.ask(**found.whole).outcome == Answer.FOUND


def test_a_query_cannot_forge_a_log_line(node, found):
    node.ask(**found.whole | {"text": "mug\n[ERROR] forged"})
    node.until(lambda: "forged" in node.log.read_text())
    assert "\n[ERROR] forged" not in node.log.read_text()


def test_the_client_always_returns_an_answer(node, found):
    with SesameClient(f"{node.namespace}/sesame") as client:
        assert client.find(**found.of_camera, image=found.pixels).reply == found.reply
    with SesameClient("/nobody") as client:
        assert client.find("the mug", timeout=0.2).error_code == Answer.NOT_ACTIVE
