"""What the goal server and the lifecycle give every node, shown here on the memory."""

import time
from collections import Counter

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from live import BLOBS, Live, burst
from rig import query, start_node
from sesame_ros.action import Search
from sesame_ros.msg import Answer, Reasons
from sesame_ros.node.common.senders import Sender


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    log = tmp_path_factory.mktemp("memory") / "log"
    with start_node("/goals", log, BLOBS, "memory") as process:
        live = Live("/goals", process, log, "sesame_memory")
        live.search = ActionClient(live.node, Search, "sesame_memory/search")
        try:
            live.until(live.search.server_is_ready, 300)
            live.meet(live.name)
            yield live
        finally:
            process.terminate()
            live.search.destroy()
            live.close()
            print(log.read_text())


def search(memory, **fields):
    goal = memory.result(memory.search.send_goal_async(Search.Goal(query=query("a mug", **fields))))
    return memory.result(goal.get_result_async()).result.answer


def test_every_goal_of_a_burst_ends(memory):
    answers = burst(memory, Search, "sesame_memory/search", Search.Goal(query=query("the mug")))
    codes = Counter(each.error_code for each in answers)
    assert codes[Answer.NO_IMAGE] >= 16 and codes[Answer.NO_IMAGE] + codes[Answer.BUSY] == 100


def test_each_answer_has_its_reasons(memory):
    heard = []
    memory.node.create_subscription(Reasons, "sesame_memory/reasons", heard.append, 5)
    memory.meet(memory.name)
    search(memory, id="why")
    assert memory.until(lambda: heard, 30) == [Reasons(id="why")]


@pytest.mark.parametrize(
    ("named", "left", "verdict"),
    [
        (b"a", {b"a"}, (False, False)),
        (b"a", {b"b", b"new"}, (True, True)),
        (b"unknown", {b"a", b"b"}, (False, False)),
        (b"unknown", {b"b"}, (False, True)),
        (b"unknown", {b"new"}, (True, True)),
    ],
)
def test_a_client_is_gone_only_once_none_is_left_that_it_could_be(named, left, verdict):
    sender, now = Sender("~/track", named), time.monotonic()
    sender.update({b"a", b"b"}, now)
    sender.update(left, now + 10)
    assert (sender.is_gone, sender.may_be_gone) == verdict


def test_the_whole_lifecycle(memory):
    assert memory.health()[1]["views"] == "0"
    assert not memory.call(ChangeState, "change_state", transition=Transition(label="x")).success
    assert memory.change("deactivate")
    assert search(memory).error_code == Answer.NOT_ACTIVE
    assert memory.health()[0].message == "not active"
    assert memory.change("cleanup")
    assert "not configured" in memory.call(Trigger, "clear").message
    assert memory.change("configure") and memory.change("activate")
    assert search(memory).error_code == Answer.NO_IMAGE
    assert "Traceback" not in memory.log.read_text()
