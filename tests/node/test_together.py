"""Two cameras and the memory in one process, as the launch file starts them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import Image

from blobs import BlobEngine, table
from helpers import sesame
from live import BLOBS, Live, frame, player, running
from rig import start_node
from rooms import mug, recording, sweep
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.memory import storage
from sesame_ros.msg import Answer
from sesame_ros.node import launching
from sesame_ros.node.client import SesameClient
from sesame_ros.node.common.shared_model import SharedModel
from sesame_ros.reasoning.thresholds import Thresholds
from sesame_ros.runtime.progress import Progress

CONFIG = Path(__file__).parents[2] / "config"


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("together")
    own = {"memory_file": str(folder / "room.memory"), "transform_wait": 30, "target_frame": "odom"}
    (folder / "memory.yaml").write_text(f"/**/sesame_memory: {{ros__parameters: {own}}}")
    given = {name: default for name, (default, _) in launching.arguments(CONFIG).items()} | {
        "cameras": "head,wrist",
        "namespace": "twin",
        "image_topic": "image,/hand/rgb",
        "memory": "true",
        "memory_params_file": str(folder / "memory.yaml"),
        "target_frame": "map",
    }
    command = [*launching.commands(given)["node"], "--ros-args"]
    command += ["--params-file", str(launching.params_file(given))]
    command += [part for it in launching.remappings(given) for part in ("-r", ":=".join(it))]
    settings = launching.overrides(given) | {"max_frame_age": 60.0}
    with start_node("/twin", log := folder / "log", BLOBS, command, **settings) as process:
        names = ("head", "sesame"), ("wrist", "sesame"), ("head", "sesame_memory")
        nodes = [Live(f"/twin/{camera}", process, log, name) for camera, name in names]
        try:
            for each in nodes[:2]:
                each.wait_for_node(process)
            yield nodes
        finally:
            process.terminate()
            for each in nodes:
                each.close()
            print(log.read_text())


def test_each_camera_answers_from_its_own_frames(robot):
    head, wrist, _ = robot
    with head.publisher(Image, "image") as ahead, wrist.publisher(Image, "/hand/rgb") as below:
        ahead(frame(table(("red", "mug", 99, 99, 20))))
        below(frame(table(("blue", "mug", 99, 99, 20))))
    answers = [each.ask("the red mug").outcome for each in (head, wrist)]
    assert answers == [Answer.FOUND, Answer.ABSENT]


def test_the_model_is_loaded_once_and_outlasts_one_nodes_cleanup(robot):
    head, _, memory = robot
    memory.health(until=lambda _, values: values["model"] == "blobs")
    assert memory.change("deactivate") and memory.change("cleanup")
    assert head.ask("the mug", image=frame(table())).outcome == Answer.ABSENT
    assert memory.change("configure") and memory.change("activate")
    assert head.log.read_text().count("loading blobs") == 1
    assert "unknown parameter" not in head.log.read_text()


def test_the_memorys_file_is_its_alone_and_a_launch_argument_beats_it(robot):
    head, _, memory = robot
    names = ["transform_wait", "target_frame"]
    theirs, own = (it.call(GetParameters, "get_parameters", names=names) for it in (head, memory))
    assert (theirs.values[0].double_value, own.values[0].integer_value) == (1, 30)
    assert own.values[1].string_value == "map"


def test_the_memory_serves_every_camera_and_is_saved_at_exit(robot):
    head, wrist, memory = robot
    with player(memory) as play, SesameClient("/twin/head/sesame") as client:
        play(recording([([mug(-0.8, 0, "red")], pose) for pose in sweep()]))
        assert client.search("the red thing").outcome == Answer.FOUND
    listeners = wrist.node.get_subscriptions_info_by_topic("/twin/head/sesame_memory/objects")
    assert {each.node_namespace for each in listeners} == {"/twin/head", "/twin/wrist"}
    head.process.terminate()
    assert head.process.wait(60) == 0
    assert len(storage.read(head.log.with_name("room.memory"), 10).keyframes) == 7


def test_a_memory_that_cannot_start_leaves_the_finder_running(tmp_path):
    (file := tmp_path / "room.memory").write_text("not a memory")
    with running(tmp_path, BLOBS, command=["node", "--memory", f"memory_file:={file}"]) as node:
        with SesameClient(f"{node.namespace}/sesame") as client:
            assert "not active" in client.search("the mug").error_msg
        assert node.ask("the mug", image=frame(table())).outcome == Answer.ABSENT
    assert "damaged" in node.log.read_text()


@pytest.mark.parametrize(
    ("names", "cause"), [(["a", "a"], "twice"), (["left-eye"], "no ROS name"), (["a"] * 17, "16")]
)
def test_bad_names_of_cameras_are_refused(names, cause, capsys):
    assert sesame("node", "--cameras", *names) == 1
    assert cause in capsys.readouterr().err


def waiting_for(model, pool, work, can_wait=False, error=None):
    """Starts `work` in a turn, and returns once that is in the line."""
    is_waiting = threading.Event()

    def check():
        is_waiting.set()
        if error:
            raise error

    def take_a_turn():
        with model.turn(Progress(check=check), can_wait):
            work()

    future = pool.submit(take_a_turn)
    assert is_waiting.wait(60)
    return future


def test_live_queries_go_first_in_order_and_leave_a_searchs_thresholds_alone():
    model, done, own = SharedModel(BlobEngine()), [], Thresholds(found_above=0.9)

    def query(name):
        model.engine.thresholds = Thresholds()
        done.append(name)

    with ThreadPoolExecutor(3) as pool, model.turn(Progress(), can_wait=True) as search:
        model.engine.thresholds = own
        waiting_for(model, pool, lambda: done.append("look ahead"), can_wait=True)
        waiting_for(model, pool, lambda: query("head"))
        waiting_for(model, pool, lambda: query("wrist"))
        search.check()
        time.sleep(0.1)
        assert not done  # the model may be between two tokens
        search.enter("verify")
        assert (done, model.engine.thresholds) == (["head", "wrist"], own)
    assert done[2:] == ["look ahead"]


def test_a_query_that_is_cancelled_leaves_the_line():
    model, cancelled = SharedModel(BlobEngine()), SesameError("stop", ErrorCode.CANCELLED)
    with ThreadPoolExecutor(1) as pool, model.turn(Progress(), can_wait=True) as search:
        assert waiting_for(model, pool, pytest.fail, error=cancelled).exception(60) is cancelled
        search.enter("verify")
