"""The cache of graphs and engines, and that of downloads, under damage, kills and rivals."""

import subprocess
import sys

import pytest

from sesame_ros.errors import SesameError
from sesame_ros.runtime.cache import cached, check_once
from sesame_ros.runtime.hub import fetch
from sesame_ros.runtime.revisions import revision_of

BUILDER = """
import sys
from pathlib import Path
from sesame_ros.runtime.cache import cached

def build(path):
    path.write_text("half")
    print("building", flush=True)
    sys.stdin.read()
    path.write_text("whole")

print(cached(Path(sys.argv[1]), build, "waiting").read_text())
"""


def builder(path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-c", BUILDER, path], text=True, **pipes)
    assert process.stderr.readline() == "waiting\n"
    return process


def write(path):
    path.write_text("mine")


def test_two_processes_build_once_and_a_third_leaves_their_work_alone(tmp_path):
    other = cached(tmp_path / "other.engine", write, "")
    first = builder(tmp_path / "a.engine")
    assert first.stdout.readline() == "building\n"
    second = builder(tmp_path / "a.engine")
    assert cached(other, None, "") == other
    assert [each.communicate("")[0] for each in (first, second)] == ["whole\n"] * 2


@pytest.mark.parametrize("is_built", [True, False])
def test_the_next_start_removes_what_a_killed_build_left(tmp_path, is_built):
    if is_built:
        cached(tmp_path / "other.engine", write, "")
    killed = builder(tmp_path / "a.engine")
    assert killed.stdout.readline() == "building\n"
    killed.kill()
    killed.communicate()
    cached(tmp_path / "other.engine", write, "")
    assert [file.name for file in tmp_path.rglob("*") if "a.engine" in file.name] == []


def test_a_check_runs_again_only_for_changed_files_or_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    write(file := tmp_path / "weights")
    runs = []
    for setting in ("a", "a", "b"):
        check_once("it", [file], lambda setting=setting: runs.append(setting), setting)
    file.write_text("changed")
    check_once("it", [file], lambda: runs.append("changed"), "b")
    assert runs == ["a", "b", "changed"]


@pytest.fixture
def model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "model.safetensors").write_bytes(b"weights")
    return folder


def test_a_damaged_download_is_named(model, empty_hub):
    empty_hub("owner/name", model)
    (fetch("owner/name") / "model.safetensors").write_bytes(b"wei\0\0\0\0\0")
    with pytest.raises(SesameError, match=r"owner--name/blobs/\w+ is damaged"):
        fetch("owner/name")


def test_a_pinned_model_is_not_replaced_by_a_later_commit(model, empty_hub):
    name = "facebook/detr-resnet-50"
    empty_hub(name, model, revision_of(name))
    empty_hub(name, model, "2" * 40)
    assert fetch(name).name == revision_of(name)
