"""Several objects that fit one expression, in the SESAME engines."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros import load
from sesame_ros.answer import Instance, Outcome
from sesame_ros.engines.several import sides_of, with_sides
from sesame_ros.models.sesame.choice import likely_objects
from sesame_ros.vision.samples import PHOTOS


def strip(start, stop):
    mask = np.zeros((1, 10), bool)
    mask[0, start:stop] = True
    return Instance("mug", 1.0, mask)


@pytest.mark.parametrize(
    ("first", "sides", "expected"),
    [
        ((6, 9), [(0, 3), (6, 10)], [(6, 9), (0, 3)]),  # its own mask stays first
        ((0, 10), [(0, 3), (6, 10)], [(0, 3), (6, 10)]),  # one mask held both
        ((0, 3), [(0, 3), (0, 4)], [(0, 3)]),  # the one mug, from either side
        ((0, 3), [(6, 10)], [(0, 3)]),
        ((4, 5), [(0, 3), (6, 10)], [(4, 5)]),  # the answers disagree
    ],
)
def test_the_answers_for_each_side_add_objects_only_if_they_agree(first, sides, expected):
    found = with_sides(strip(*first), [strip(*side) for side in sides])
    assert [(each.bbox[0], each.bbox[0] + each.bbox[2]) for each in found] == expected


def test_words_that_say_which_are_not_asked_again():
    assert sides_of("a red mug") == ["the red mug on the left", "the red mug on the right"]
    assert sides_of("the left mug") == sides_of("the mug by the sink") == []


_EIGHTHS = st.integers(0, 4)


@given(st.lists(st.tuples(*[_EIGHTHS] * 5), min_size=1, max_size=6), st.floats(0, 1))
def test_there_is_always_a_likeliest_object_and_it_comes_first(rows, least):
    values = torch.tensor(rows, dtype=torch.float32)
    boxes = torch.cat([values[:, :2], values[:, :2] + values[:, 2:4]], 1) / 8
    shares = [share for _, share in likely_objects(values[:, 4].softmax(0), boxes, least)]
    assert shares == sorted(shares, reverse=True)
    assert (shares[0], min(shares) >= least, len(shares) <= len(rows)) == (1, True, True)


@pytest.mark.slow
def test_sesame_small_asks_which_of_two_and_gives_both_for_a_plural():
    engine, cat = load("sesame-small", device="cpu"), PHOTOS[2].read()
    gap = np.full_like(cat[:, :120], 255)
    scene = engine.observe(image := np.hstack([cat, gap, cat[:, ::-1]]))

    def sides(text):
        answer = engine.ask(scene, text)
        middles = [each.bbox[0] + each.bbox[2] / 2 for each in answer.instances]
        return answer.outcome, sorted(middle > image.shape[1] / 2 for middle in middles)

    assert sides("the cat") == (Outcome.AMBIGUOUS, [False, True])
    assert sides("the cats") == (Outcome.FOUND, [False, True])
    assert sides("the cat on the right") == (Outcome.FOUND, [True])
