"""A model that takes the centre square never denies what lies at the sides."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros import Instance, Outcome, Query, load
from sesame_ros.answer import Answer
from sesame_ros.engines.cropping import centre_square, padded_to_square, reconcile
from sesame_ros.vision.images import read_image

DENIED = Query("Is there a green triangle in this image? If so, segment it.", raw=True)
CONFIRMED = Query("Is there a red disc in this image? If so, segment it.", raw=True)


def shown_to(tower, engine, image, query):
    """The answer, and each picture that reached the vision tower."""
    engine.last_scene.forget()
    pictures = []
    hook = tower.register_forward_pre_hook(lambda _, inputs: pictures.append(inputs[0]))
    answer = engine.ask(engine.observe(image), query)
    hook.remove()
    return answer, pictures


def sees_the_side(tower, engine, image, query):
    """For each look, whether a mark at the frame's edge changed the picture."""
    (marked := image.copy())[:, :4] ^= 128
    plain, other = (shown_to(tower, engine, each, query)[1] for each in (image, marked))
    return [not torch.equal(*pair) for pair in zip(plain, other, strict=True)]


@pytest.fixture
def landscape(release):
    return read_image(release.parent / "images/landscape.png")


def test_a_denial_waits_for_a_look_at_the_whole_frame(release_engine, landscape):
    tower = release_engine.model.lmm.tower
    assert shown_to(tower, release_engine, landscape, DENIED)[0].outcome is Outcome.ABSENT
    assert sees_the_side(tower, release_engine, landscape, DENIED) == [False, True]
    assert sees_the_side(tower, release_engine, landscape, CONFIRMED) == [False]
    assert sees_the_side(tower, release_engine, landscape, "What is happening here?") == [True]


def test_whole_frame_looks_once(release, landscape):
    engine = load(str(release), device="cpu", whole_frame=True)
    assert sees_the_side(engine.model.lmm.tower, engine, landscape, DENIED) == [True]


def test_the_chains_llava_sees_the_whole_frame(release, tiny_lmms, landscape, tmp_path):
    preset = tmp_path / "chain.yaml"
    preset.write_text(f"engine: chain\nlmm: {tiny_lmms['llava']}\ncheckpoint: {release}")
    engine = load(str(preset), device="cpu")
    tower = engine.talker.lmm.model.model.vision_tower
    assert sees_the_side(tower, engine, landscape, Query("Hello", raw=True)) == [True]


@pytest.mark.parametrize(
    ("columns", "outcome"), [(slice(0, 20), Outcome.FOUND), (slice(70, 90), Outcome.UNCERTAIN)]
)
def test_a_second_look_counts_only_for_what_the_first_could_not_see(columns, outcome):
    (mask := np.zeros((90, 160), bool))[30:60, columns] = True
    whole = Answer(Outcome.FOUND, 0.9, expression="cup", instances=[Instance("cup", 0.9, mask)])
    assert reconcile(Answer(Outcome.ABSENT, 0.1), whole).outcome is outcome


@given(st.integers(1, 30), st.integers(1, 30))
def test_padding_keeps_every_pixel_within_the_centre_square(height, width):
    padded = padded_to_square(np.zeros((height, width, 3), np.uint8))
    assert (centre_square(padded) == 0).sum() == height * width * 3
