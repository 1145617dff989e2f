import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from live import frame, running
from rig import isolate
from sesame_ros.vision.images import read_image

# Now, since a process reads it only once.
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_name("fastdds.xml"))


@pytest.fixture(scope="session", autouse=True)
def _discovery_on_localhost():
    isolate()


def _golden(release, case):
    facts = json.loads((release.parent / f"golden/{case}.json").read_text())
    pixels = read_image(release.parent / facts["image"])
    return SimpleNamespace(
        pixels=pixels,
        reply=facts["text"],
        mask=np.load(release.parent / f"golden/{case}.npz")["mask"] > 0,
        of_camera={"text": facts["question"], "raw": True},
        whole={"text": facts["question"], "raw": True, "image": frame(pixels)},
    )


@pytest.fixture(scope="session")
def found(release):
    """A question that the tiny release answers with a mask."""
    return _golden(release, "01-present")


@pytest.fixture(scope="session")
def denied(release):
    return _golden(release, "02-corrected")


@pytest.fixture(scope="session")
def _shared_node(release, tmp_path_factory):
    """Tests send it single frames, which must not go stale however busy the machine is."""
    settings = {"frame_wait": 0.5, "max_frame_age": 60.0, "max_stamp_lag": 50.0, "rest_after": 0.0}
    with running(tmp_path_factory.mktemp("node"), model=release, **settings) as live:
        yield live


@pytest.fixture(scope="module")
def _node(_shared_node):
    """Each file starts with no camera frame."""
    assert _shared_node.change("deactivate") and _shared_node.change("activate")
    return _shared_node


@pytest.fixture
def node(_node):
    """One node for nearly all, so every test also shows that it survived the tests before."""
    _node.listen_afresh()
    return _node
