"""The package of docs/plugins.md, and one with an engine, installed by pip as a user's would be."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sesame_ros import Outcome, SesameError, load

PAGE = Path(__file__).parents[2] / "docs/plugins.md"
ENGINE = """
from dataclasses import dataclass

from sesame_ros import Answer, Engine, Outcome
from sesame_ros.engines.presets import Preset


class Parrot(Engine):
    def _encode(self, scene, progress):
        pass

    def _answer(self, scene, query, request, progress):
        return Answer(Outcome.REPLY, reply=" ".join([request.text] * self.times))


@dataclass
class ParrotPreset(Preset):
    times: int = 1

    def load(self, name, options, runtime):
        engine = Parrot(name, runtime)
        engine.times = self.times
        return engine
"""
ENGINES = '"sesame_ros.engines" = { parrot = "hue_finder:ParrotPreset", gone = "nowhere:Gone" }\n'


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder, site = tmp_path_factory.mktemp("package"), tmp_path_factory.mktemp("site")
    files = dict(re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE.read_text(), re.DOTALL))
    files["pyproject.toml"] += ENGINES
    files["hue_finder.py"] += ENGINE
    for name, text in files.items():
        (folder / name).write_text(text)
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    install = [sys.executable, "-m", "pip", "install", *offline, "--target", site, folder]
    subprocess.run(install, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield folder


def test_the_documented_parts_make_a_working_cascade(package):
    engine, image = load(str(package / "hue.yaml")), np.full((100, 200, 3), 200, np.uint8)
    image[20:60, 50:80] = 0, 0, 255
    scene = engine.observe(image)
    answer = engine.ask(scene, "bring me the blue block")
    assert (answer.outcome, answer.instances[0].bbox) == (Outcome.FOUND, (50, 20, 30, 40))
    assert engine.ask(scene, "the green block").reply == "I see no green block."
    assert engine.ask(scene, "the block").outcome is Outcome.UNCERTAIN
    image[20:60, 120:150] = 255, 255, 0
    true, false = (
        engine.ask(engine.observe(image), f"the blue block to the {side} of the yellow block")
        for side in ("left", "right")
    )
    assert (true.outcome, true.instances[0].bbox) == (Outcome.FOUND, (50, 20, 30, 40))
    assert false.reply.startswith("The blue block is to the left of the yellow block, not to the")


def test_an_engine_gets_its_own_settings(package, tmp_path):
    (preset := tmp_path / "parrot.yaml").write_text("engine: Parrot\ntimes: 2")
    engine = load(str(preset))
    scene = engine.observe(np.zeros((32, 32, 3), np.uint8))
    assert engine.ask(scene, "Who are you?").reply == "Who are you? Who are you?"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("engine: gone", "nowhere:Gone. does not import"),
        ("engine: cascade\ngrounder: hew", "grounder must be one of .*hue"),
    ],
)
def test_a_missing_plugin_is_named(package, tmp_path, text, cause):
    (preset := tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(SesameError, match=cause):
        load(str(preset))
