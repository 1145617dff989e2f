"""The top of a thing, on a ray-traced cabinet whose true top is known."""

import numpy as np
import pytest

from rooms import Solid, looking, render
from sesame_ros import Instance
from sesame_ros.language.parser import parse
from sesame_ros.reasoning import tops
from sesame_ros.reasoning.things import Finder, Thing

CABINET = Solid(0, 0, (0.5, 0.3, 0.4))


class Drawn(Finder):
    """A box is filled down to the row `edge`, where the slab ends, and no further."""

    def __init__(self, edge):
        self.edge = edge

    def in_box(self, box):
        mask, (x0, y0, x1, y1) = np.zeros((100, 100), bool), box.astype(int)
        mask[y0 : min(y1, self.edge), x0:x1] = True
        return Thing.of(Instance("", 0.0, mask))


@pytest.mark.parametrize("knows_gravity", [True, False])
def test_with_depth_it_is_the_level_face_even_if_the_front_is_larger(knows_gravity):
    pose = looking((0, -1.2, 0.8), (0, 0, 0.2))
    _, depth, [mask] = render([CABINET], pose, noise=0.001)
    depth.up = depth.up if knows_gravity else None
    top = tops.top_of(Thing.of(Instance("", 1.0, mask), depth), Finder())
    heights = (depth.points(*np.nonzero(top.mask)) @ pose[:3, :3].T + pose[:3, 3])[:, 2]
    assert heights == pytest.approx(0.4, abs=0.03)
    assert 0.1 < top.mask.sum() / mask.sum() < 0.4


@pytest.mark.parametrize(("edge", "height"), [(20, 10), (100, None)])
def test_without_depth_it_needs_an_edge_of_its_own(edge, height):
    top = tops.top_of(Drawn(100).in_box(np.array([10, 10, 90, 90])), Drawn(edge))
    assert (top and top.instance.bbox[3]) == height


@pytest.mark.parametrize(
    ("text", "is_top"),
    [
        ("the top of the dresser", True),
        ("the table top", True),
        ("the worktop of the island", True),
        ("the top of the bottle", False),
        ("the top drawer of the dresser", False),
    ],
)
def test_only_furniture_and_appliances_have_such_a_top(text, is_top):
    assert tops.asks_for_a_top(parse(text).wanted[0]) is is_top
