import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import tiny
from helpers import sesame
from sesame_ros.engines.loading import load_engine
from sesame_ros.options import Options
from sesame_ros.vision.images import read_image

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("SESAME_SHARED", Path(__file__).parents[2] / "shared")).resolve()
    if not (folder / "tiny-release").is_dir():
        stop = pytest.fail if os.environ.get("SESAME_REQUIRE_SHARED") == "1" else pytest.skip
        stop(f"no test data in {folder}: set SESAME_SHARED")
    return folder


@pytest.fixture(scope="session")
def release(shared):
    return shared / "tiny-release/checkpoint"


@pytest.fixture(scope="session")
def release_engine(release):
    return load_engine(Options(str(release), device="cpu"))


@pytest.fixture(scope="session")
def desk(shared):
    return read_image(shared / "data/rgbd/1.png")


@pytest.fixture(scope="session")
def tiny_lmms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lmms")
    return {"llava": tiny.llava(folder / "llava"), "qwen": tiny.qwen(folder / "qwen")}


@pytest.fixture(scope="session")
def tiny_sam(tmp_path_factory):
    return tiny.sam(tmp_path_factory.mktemp("sam"))


@pytest.fixture(scope="session")
def shapes_data(tmp_path_factory):
    return tiny.dataset(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def trained(shapes_data, tiny_lmms, tiny_sam, tmp_path_factory):
    """A tiny SESAME that has learned the squares by heart."""
    out = tmp_path_factory.mktemp("trained") / "model"
    recipe = tiny.recipe(out.parent, tiny_lmms["llava"], tiny_sam, steps=260)
    assert sesame("train", recipe, "--data", shapes_data, "--out", out, "--device", "cpu") == 0
    return out
