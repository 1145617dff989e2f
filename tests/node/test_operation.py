"""Starting, stopping, and staying up."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from sensor_msgs.msg import Image

from live import Live, frame, running
from rig import start_node
from sesame_ros.msg import Answer
from soak import faults, soak
from soak_clients import Scenery


def stuck(node, found):
    """The future result of a goal that the model will not finish."""
    stages = []
    goal = node.send(**found.whole, id="stuck 600", feedback=lambda it: stages.append(it.feedback))
    result = goal.get_result_async()
    node.until(lambda: any(each.stage == "encode" for each in stages))
    node.meet(node.name)  # so it has been asked for the result
    return result


def ends_without_waiting_for_the_model(node, found, number):
    unfinished = stuck(node, found)
    node.process.send_signal(number)
    assert node.result(unfinished).result.answer.error_code == Answer.NOT_ACTIVE
    assert node.process.wait(30) == 0
    assert "Traceback" not in node.log.read_text()


def test_the_whole_lifecycle_and_sigterm(release, found, tmp_path):
    with running(tmp_path, model=tmp_path / "nothing", autostart=False) as node:
        assert node.ask(**found.whole).error_code == Answer.NOT_ACTIVE
        assert not node.change("activate")
        assert not node.call(ChangeState, "change_state", transition=Transition(label="x")).success
        assert not node.change("configure")
        assert node.set(model=str(release)).successful
        for _ in range(2):
            assert node.change("configure")
            assert node.ask(**found.whole).error_code == Answer.NOT_ACTIVE
            assert node.change("activate")
            assert node.ask(**found.whole).outcome == Answer.FOUND
            unfinished = node.send(**found.whole, id="slow 600").get_result_async()
            assert node.change("deactivate")
            assert node.result(unfinished).result.answer.error_code == Answer.NOT_ACTIVE
            assert node.change("cleanup")
            assert node.health()[1]["model"] == ""
        assert node.change("configure") and node.change("activate")
        ends_without_waiting_for_the_model(node, found, signal.SIGTERM)


def test_an_unconfigured_node_warns_of_a_misspelt_parameter_and_shuts_down(tmp_path):
    with running(tmp_path, ["-m", "sesame_ros"], autostart=False, found_abov=0.9) as node:
        assert node.change("unconfigured_shutdown")
        assert node.call(GetState, "get_state").current_state.id == State.PRIMARY_STATE_FINALIZED
    assert node.log.read_text().count("unknown parameter") == 1
    assert "'found_abov'; did you mean found_above?" in node.log.read_text()


def test_shutdown_answers_open_goals_without_waiting_for_the_model(release, found, tmp_path):
    with running(tmp_path, model=release) as node:
        unfinished = stuck(node, found)
        assert node.change("active_shutdown")
        assert node.result(unfinished).result.answer.error_code == Answer.NOT_ACTIVE


@pytest.mark.parametrize(
    ("parameters", "cause"), [({"model": "smal"}, "small"), ({"found_above": 7}, "found_above")]
)
def test_a_node_that_cannot_start_exits_and_says_why(parameters, cause, tmp_path):
    with start_node("/broken", log := tmp_path / "log", **parameters) as process:
        assert process.wait(120) == 1
    assert cause in log.read_text()
    assert "Traceback" not in log.read_text()


def test_two_namespaces_keep_their_cameras_apart_and_sigint(node, release, found, tmp_path):
    with (
        running(tmp_path, model=release, max_frame_age=60.0) as other,
        other.publisher(Image, "image") as publish,
    ):
        publish(frame(found.pixels))
        assert other.ask(**found.of_camera).outcome == Answer.FOUND
        assert node.ask(**found.of_camera).error_code == Answer.NO_IMAGE
        ends_without_waiting_for_the_model(other, found, signal.SIGINT)


def test_a_short_soak(release):
    result = soak(20, 3, 0.5, Scenery((320, 240), 10, 1), False, model=release, device="cpu")
    assert result["accepted"] >= 10 and result["checked"] >= 5
    assert faults(result) == []


def test_the_launch_file_starts_a_node_that_answers(release, found, tmp_path):
    pytest.importorskip("launch_ros", reason="launch_ros is not installed")
    launcher = "import sys; from ros2cli.cli import main; sys.exit(main())"
    arguments = [f"model:={release}", "device:=cpu", "namespace:=left", "image_topic:=/eye"]
    command = [sys.executable, "-c", launcher, "launch", "sesame_ros", "sesame.launch.py"]
    with subprocess.Popen([*command, *arguments], cwd=tmp_path, start_new_session=True) as process:
        node = Live("/left", process, Path(os.devnull))
        try:
            node.wait_for_node(process)
            with node.publisher(Image, "/eye") as publish:
                publish(frame(found.pixels))
                assert node.ask(**found.of_camera).reply == found.reply
        finally:
            node.close()
            os.killpg(process.pid, signal.SIGINT)
