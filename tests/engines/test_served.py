"""`small` with a speaker behind a URL. The server is scripted, so it can lie, stall and die."""

import threading
from contextlib import contextmanager

import pytest

from helpers import chat_server, iou
from sesame_ros import Outcome, load
from sesame_ros.engines.cascade.engine import CascadeEngine
from sesame_ros.engines.presets import resolve
from sesame_ros.engines.registry import lookup
from sesame_ros.errors import DataError, ErrorCode, SesameError
from sesame_ros.options import Options
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.samples import COFFEE

NEED = "something to stir my tea with"


@pytest.fixture(scope="module")
def scene(small):
    return small.observe(COFFEE.read())


@pytest.fixture
def served(small, tmp_path):
    @contextmanager
    def serve(reply):
        with chat_server(reply) as (url, requests):
            path = tmp_path / "served.yaml"
            path.write_text(f"engine: cascade\nspeaker: served\nserver_url: {url}\nserver_model: m")
            speaker = lookup("speaker", "served")(resolve(str(path)), Options(), small.runtime)
            yield CascadeEngine("s", small.runtime, small.grounder, small.drawer, speaker), requests

    return serve


def test_what_it_names_is_masked_only_if_it_is_seen(served, small, scene):
    with served(lambda _: "An elephant,\nand a spoon.") as (engine, _):
        answer = engine.ask(scene, NEED)
    assert answer.outcome is Outcome.FOUND and answer.reply == "Here is a spoon."
    assert iou(answer.mask, small.ask(scene, "the spoon").mask) > 0.9
    with served(lambda _: "elephant") as (engine, _):
        answer = engine.ask(scene, NEED)
    assert answer.outcome is Outcome.ABSENT and not answer.instances


def test_a_frame_is_sent_only_for_what_masks_cannot_answer(served, scene):
    with served(lambda _: "It is of wood.") as (engine, requests):
        engine.look_ahead(scene)
        assert engine.ask(scene, "the cup").outcome is Outcome.FOUND
        assert engine.ask(scene, "what is the elephant made of?").outcome is Outcome.ABSENT
        assert not requests
        assert engine.ask(scene, "what is the cup made of?").reply == "It is of wood."
    text, image = requests[0]["messages"][0]["content"]
    assert "cup made of" in text["text"] and image["image_url"]["url"].startswith("data:image/jpeg")


def test_a_cancel_does_not_wait_for_the_server(served, scene):
    asked, released = threading.Event(), threading.Event()

    def stall(_):
        asked.set()
        return "spoon" if released.wait(60) else 500

    def check():
        if asked.is_set():
            raise SesameError("cancelled", ErrorCode.CANCELLED)

    with served(stall) as (engine, _):
        answer = engine.ask(scene, NEED, Progress(check=check))
        released.set()
    assert answer.error_code is ErrorCode.CANCELLED


def test_a_failing_server_spoils_one_query_and_leaks_no_key(served, scene, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    with served(lambda _: (500, "no room for hunter2")) as (engine, requests):
        failed = engine.ask(scene, NEED)
    dead = engine.ask(scene, NEED)
    assert [request["key"] for request in requests] == ["Bearer hunter2"]
    assert failed.error_code is dead.error_code is ErrorCode.MODEL_ERROR
    assert "no room" in failed.error_msg and "hunter2" not in failed.error_msg + caplog.text
    assert engine.ask(scene, "the cup").outcome is Outcome.FOUND


def test_it_needs_an_address(tmp_path):
    (tmp_path / "served.yaml").write_text("engine: cascade\nspeaker: Served")
    with pytest.raises(DataError, match="needs server_url"):
        load(str(tmp_path / "served.yaml"))
