"""The wheel, the requirements, and what importing costs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PACKAGES = {"sesame_ros": ROOT / "sesame_ros", "sesame_training": ROOT / "training/sesame_training"}


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("module", ["sesame_ros.msg", "sesame_ros.cli", "sesame_ros.data.datasets"])
def test_importing_loads_no_model_code(module):
    loaded = python("-c", f"import sys, {module}; print(*sys.modules)").split()
    assert module in loaded
    assert not {"torch", "transformers"} & set(loaded)


def files_in(folder):
    return {
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if "__pycache__" not in parent
    }


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_answers_away_from_the_checkout(release, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("sesame_ros", "training"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.egg-info"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(file, source)
    offline = "--quiet", "--no-deps", "--no-index", "--disable-pip-version-check"
    python("-m", "pip", "wheel", *offline, "--no-build-isolation", "--wheel-dir", tmp_path, source)
    [wheel] = tmp_path.glob("*.whl")
    python("-m", "pip", "install", *offline, "--no-compile", "--target", site, wheel)
    for name, folder in PACKAGES.items():
        assert files_in(site / name) == files_in(folder)

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import sesame_ros; print(sesame_ros.__file__)", **away)
    facts = json.loads((release.parent / "golden/01-present.json").read_text())
    ask = "ask", release.parent / facts["image"], facts["question"], "--raw", "--json"
    answer = json.loads(python(site / "bin/sesame", *ask, "--model", release, **away))
    assert (answer["outcome"], answer["reply"]) == ("FOUND", facts["text"])


def allows(name, version, **machine):
    """Whether a robot's `pip install -r requirements.txt -c constraints-ros.txt` accepts it."""
    text = "".join(
        (ROOT / file).read_text() for file in ("requirements.txt", "constraints-ros.txt")
    )
    rules = map(Requirement, filter(str.strip, (line.split("#")[0] for line in text.splitlines())))
    return all(
        rule.specifier.contains(version, prereleases=True)
        for rule in rules
        if rule.name == name and (not rule.marker or rule.marker.evaluate(machine))
    )


def test_pip_keeps_jetpacks_torch_and_replaces_ubuntus_old_packages():
    jetson = {"platform_release": "5.15.148-tegra"}
    assert allows("torch", "2.5.0a0+872d972e41.nv24.8", **jetson)
    assert allows("transformers", "5.13.1", **jetson)
    assert not allows("transformers", "5.16.1", **jetson)  # it would switch that torch off
    assert allows("transformers", "5.16.1", platform_release="6.8.0-45-generic")
    assert not allows("packaging", "21.3")
    assert not allows("jinja2", "3.0.3")
