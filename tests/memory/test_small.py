"""The real model's index, on two views of a photo that hangs on a wall."""

import numpy as np
import pytest

from rooms import SECOND, looking
from sesame_ros import Depth, Intrinsics, Memory, Outcome
from sesame_ros.memory.keyframes import MAX_BYTES, Keyframe
from sesame_ros.vision.samples import COFFEE

FOCAL = 1000  # so a pixel of the photo is a millimetre of the wall, a metre away


def view(left):
    image = COFFEE.read()[:, left : left + 500]
    height, width = image.shape[:2]
    camera = Intrinsics.of(FOCAL, FOCAL, width / 2, height / 2, width, height)
    x, z = (left + width / 2) / FOCAL, -height / 2 / FOCAL
    depth = Depth(np.ones((height, width), np.float32), camera)
    return Keyframe.of(image, depth, looking((x, -1, z), (x, 0, z)), (1 + left) * SECOND, "eye")


def test_a_saved_index_answers_with_no_detector_run_again(small, tmp_path, monkeypatch):
    memory = Memory(small)
    for left in (0, 90):
        memory.add(keyframe := view(left))
        memory.index(keyframe)
        assert keyframe.nbytes < MAX_BYTES
    memory.save(tmp_path / "wall.memory")
    (memory := Memory(small)).load(tmp_path / "wall.memory")
    encoders = small.grounder.encoders
    for detector in (encoders.detector, encoders.open_detector):
        monkeypatch.setattr(type(detector), "__call__", None)

    found, denied = memory.search("bring me the cup"), memory.search("the blue cup")
    (cup,) = found.instances
    assert found.outcome is Outcome.FOUND and cup.placed.views == 2
    assert cup.placed.box.centre == pytest.approx([0.29, 0, -0.16], abs=0.05)
    assert denied.outcome is Outcome.ABSENT and [it.id for it in denied.alternatives] == [cup.id]
    assert memory.search("the laptop").reply == "I have seen no laptop in 2 views."


def test_it_tells_what_it_has_seen_by_the_ids_that_a_search_gives(small):
    memory = Memory(small)
    for left in (0, 90):
        memory.add(keyframe := view(left))
        memory.index(keyframe)
    told = memory.search("what have you seen?")
    assert told.outcome is Outcome.REPLY and told.reply.startswith("I have seen ")
    ids = [it.id for it in told.instances]
    assert ids.count(memory.search("the cup").instances[0].id) == 1
    where = memory.search("where is the spoon?")
    assert where.outcome is Outcome.REPLY and where.reply.startswith("The spoon is ")
