"""Fixtures import torch and the models only when used, so that light tests start at once."""

import gc
import hashlib
import os
import runpy
from ctypes.util import find_library
from pathlib import Path

import pytest
from hypothesis import settings

from helpers import sesame
from sesame_ros.vision.images import read_image

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
TESTS = Path(__file__).parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Say which tests `make quick` leaves out, and which share a worker in `make test`."""
    for item in items:
        if {"small", "trained"} & set(item.fixturenames):
            item.add_marker("slow")
        # Nodes must not hear each other, and a file's tests share what its fixtures load.
        group = "ros" if item.path.is_relative_to(TESTS / "node") else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    gc.freeze()  # each load of a model collects garbage, and would walk all of torch's modules


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("SESAME_SHARED", TESTS.parents[1] / "shared")).resolve()
    if not (folder / "tiny-release").is_dir():
        stop = pytest.fail if os.environ.get("SESAME_REQUIRE_SHARED") == "1" else pytest.skip
        stop(f"no test data in {folder}: set SESAME_SHARED")
    return folder


@pytest.fixture(scope="session")
def pretend_gpu(shared):
    """A context manager with a fake CUDA device. It checks where tensors are, and no more."""
    return runpy.run_path(str(shared / "tools/pretend_gpu.py"))["pretend_gpu"]


@pytest.fixture
def empty_hub(tmp_path, monkeypatch):
    """An offline Hugging Face cache, as a function that puts a folder in it under a hub id."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def add(hub_id, folder, commit="1" * 40):
        home = tmp_path / "hub" / f"models--{hub_id.replace('/', '--')}"
        for part in ("refs", "blobs", f"snapshots/{commit}"):
            (home / part).mkdir(parents=True, exist_ok=True)
        (home / "refs/main").write_text(commit)
        for file in filter(Path.is_file, folder.iterdir()):
            blob = home / "blobs" / hashlib.sha256(file.read_bytes()).hexdigest()
            blob.write_bytes(file.read_bytes())
            (home / "snapshots" / commit / file.name).symlink_to(blob)

    return add


@pytest.fixture(scope="session")
def small():
    """The real model. Its tests share it, so they must leave its thresholds as they were."""
    from sesame_ros import load

    return load("small", device="cpu")


@pytest.fixture(scope="session")
def release(shared):
    return shared / "tiny-release/checkpoint"


@pytest.fixture(scope="session")
def release_engine(release):
    from sesame_ros import load

    return load(str(release), device="cpu")


@pytest.fixture(autouse=True)
def _no_scene_from_another_test(request):
    for name in {"small", "release_engine"} & set(request.fixturenames):
        request.getfixturevalue(name).last_scene.forget()


@pytest.fixture(scope="session")
def desk(shared):
    return read_image(shared / "data/rgbd/1.png")


@pytest.fixture(scope="session")
def tiny_lmms(tmp_path_factory):
    import tiny

    folder = tmp_path_factory.mktemp("lmms")
    return {name: getattr(tiny, name)(folder / name) for name in ("llava", "qwen", "qwen3")}


@pytest.fixture(scope="session")
def tiny_sam(tmp_path_factory):
    import tiny

    return tiny.sam(tmp_path_factory.mktemp("sam"))


@pytest.fixture(scope="session")
def shapes_data(tmp_path_factory):
    import tiny

    return tiny.dataset(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def trained(shapes_data, tiny_lmms, tiny_sam, tmp_path_factory):
    """A tiny SESAME that has learned the squares by heart."""
    import tiny

    out = tmp_path_factory.mktemp("trained") / "model"
    recipe = tiny.recipe(out.parent, tiny_lmms["llava"], tiny_sam, steps=200)
    assert sesame("train", recipe, "--data", shapes_data, "--out", out, "--device", "cpu") == 0
    return out


@pytest.fixture(scope="session")
def osmesa():
    """The library that the simulator draws with."""
    if not find_library("OSMesa"):
        stop = pytest.fail if os.environ.get("SESAME_REQUIRE_SHARED") == "1" else pytest.skip
        stop("the simulator needs OSMesa: apt-get install libosmesa6")
