"""A SESAME that was taught to name what serves a need."""

import pytest
import torch

from sesame_ros import load
from sesame_ros.answer import Outcome, Query
from sesame_ros.engines.sesame_needs import weigh_need
from sesame_ros.models.sesame.naming import Names
from sesame_ros.reasoning.answers import Answerer
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.samples import COFFEE

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def engine():
    return load("sesame-small", device="cpu")


@pytest.fixture(scope="module")
def scene(engine):
    return engine.observe(COFFEE.read())


def test_a_need_is_met_by_name_or_denied(engine, scene):
    met = engine.ask(scene, "Bring me something to eat soup with")
    assert (met.outcome, met.reply) == (Outcome.FOUND, "Here is a spoon.")
    assert (met.mask == engine.ask(scene, "spoon").mask).mean() > 0.99
    unmet = engine.ask(scene, "something to cut paper with")
    assert (unmet.outcome, unmet.reply) == (Outcome.ABSENT, "I see nothing to cut paper with.")


@torch.inference_mode()
def test_it_names_what_serves_with_no_frame_as_the_memory_asks(engine):
    assert engine.what_serves("something to cut bread with", Progress())[0] == "knife"


@pytest.mark.parametrize(
    ("presence", "name", "is_sure", "reply"),
    [
        (0.95, "cup", False, "I see a cup, but I am not sure that it would serve."),
        (0.05, "cup", True, "I see a cup, but I am not sure that it would serve."),
        (0.95, "zebra", True, "I am not sure that I see anything that would serve."),
    ],
)
@torch.inference_mode()
def test_a_guess_or_a_disagreement_is_uncertain(engine, scene, presence, name, is_sure, reply):
    finder = engine.finder(scene, Query("a need"), Progress())
    answerer = Answerer(Evaluator(finder, engine.thresholds))
    names, in_view = Names([name], [name] * is_sure), {name: float(name == "cup")}
    answer = weigh_need("a need", presence, names, in_view, answerer)
    assert (answer.outcome, answer.reply) == (Outcome.UNCERTAIN, reply)
    assert engine.thresholds.outcome(answer.presence) is Outcome.UNCERTAIN
