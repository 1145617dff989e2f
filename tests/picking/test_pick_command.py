"""`sesame pick`, and what an answer says when part of a plan is missing."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from blobs import BlobEngine
from helpers import sesame
from rooms import Solid, looking, render
from sesame_ros import Conversation, Outcome
from sesame_ros.engines import loading
from sesame_ros.picking.picker import plan_for
from sesame_ros.vision.images import read_image, write_image
from sesame_ros.vision.poses import moved
from sesame_ros.vision.upright import Roll

EYE = looking((0, -0.55, 0.6), (0, 0, 0))
RED = Solid(-0.17, -0.05, (0.06, 0.06, 0.08), True, colour="red")
BLUE = Solid(0.1, 0.03, (0.18, 0.18, 0.05), True, colour="blue")


@pytest.fixture
def pick(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loading, "load_engine", lambda options: BlobEngine())
    image, depth, _ = render([RED, BLUE], EYE, 480)
    write_image(tmp_path / "image.png", image)
    cv2.imwrite(str(tmp_path / "depth.png"), np.round(1000 * depth.metres).astype(np.uint16))
    (tmp_path / "camera.json").write_text('{"k": [480, 0, 239.5, 0, 480, 179.5, 0, 0, 1]}')
    in_3d = ("--depth", tmp_path / "depth.png", "--camera", tmp_path / "camera.json")

    def run(text, *flags, has_depth=True):
        assert (
            sesame("pick", tmp_path / "image.png", text, "--json", *in_3d * has_depth, *flags) == 0
        )
        return json.loads(capsys.readouterr().out)

    return run


def test_the_json_has_grasps_and_places_in_the_optical_frame(pick, tmp_path):
    result = pick("put the red mug on the blue mug", "--overlay", tmp_path / "drawn.png")
    assert result["outcome"] == result["destination"]["outcome"] == "FOUND"
    grasp, place = result["grasps"][0], result["places"][0]
    assert grasp.keys() == {"position", "orientation", "width", "score"}
    assert moved(np.array(grasp["position"]), EYE) == pytest.approx(RED.centre, abs=0.025)
    assert moved(np.array(place["position"]), EYE) == pytest.approx((0.1, 0.03, 0.09), abs=0.02)
    assert place["orientation"] == pytest.approx(result["instances"][0]["orientation"], abs=1e-4)
    assert result["support"]["id"] and result["obstacles"][0]["label"] == "the blue mug"
    assert (read_image(tmp_path / "drawn.png") == (0, 255, 255)).all(2).any()


def test_a_destination_that_is_not_there_is_said_and_the_object_is_still_found(pick):
    result = pick("put the red mug on the green mug")
    assert (result["outcome"], result["destination"]["outcome"]) == ("FOUND", "ABSENT")
    assert result["grasps"] and result["places"] == [] and "no green mug" in result["reply"]


def test_an_empty_spot_is_a_place_and_nothing_to_grasp(pick):
    result = pick("find an empty spot on the blue mug")
    assert (result["outcome"], result["grasps"], result["warnings"]) == ("FOUND", [], [])
    place = moved(np.array(result["places"][0]["position"]), EYE)
    assert place == pytest.approx((BLUE.x, BLUE.y, 0.05), abs=0.03)


def test_a_false_request_has_nothing_to_act_on(pick):
    result = pick("pick up the green mug")
    assert result["outcome"] == "ABSENT" and result["alternatives"]
    missing = [result[key] for key in ("grasps", "places", "obstacles", "support", "destination")]
    assert missing == [[], [], [], None, None]


@pytest.mark.parametrize(
    ("flags", "has_depth", "reason"),
    [((), False, "there is no depth"), (("--gripper-opening", 0.04), True, "opens 40 mm")],
)
def test_an_answer_with_no_grasps_keeps_its_mask_and_says_why(pick, flags, has_depth, reason):
    result = pick("pick up the red mug", *flags, has_depth=has_depth)
    assert result["outcome"] == "FOUND" and result["instances"][0]["area"] > 1000
    assert result["grasps"] == [] and reason in result["reply"] and reason in result["warnings"][0]


def test_yes_carries_out_the_request_that_was_corrected():
    engine, (image, depth, _) = BlobEngine(), render([RED, BLUE], EYE, 480)
    scene, talk = engine.observe(image, replace(depth, up=None)), Conversation(engine)
    assert talk.say(scene, "put the green mug on the blue mug").outcome is Outcome.ABSENT
    plan = plan_for(engine, scene, talk.say(scene, "yes")).moved(EYE)
    assert plan.places[0][:2, 3] == pytest.approx(BLUE.centre[:2], abs=0.02)


def test_left_is_the_upright_pictures_when_the_camera_is_upside_down():
    engine, eye = BlobEngine(), Roll(2).pose(EYE)
    image, depth, _ = render([replace(RED, y=-0.17), BLUE], eye, 480)
    scene = engine.observe(image, depth)
    answer = engine.ask(scene, "put the red mug to the left of the blue mug")
    plan = plan_for(engine, scene, answer).moved(eye)
    assert plan.places[0][0, 3] < 0 and plan.places[0][2, 3] == pytest.approx(0.04, abs=0.01)
