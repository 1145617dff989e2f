"""A still scene shares the encoders' work, and a changed one never does."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blobs import BlobEngine
from sesame_ros import Depth, Intrinsics
from sesame_ros.engines.scene import LastScene
from sesame_ros.engines.upright import upright
from sesame_ros.vision.samples import PHOTOS

WIDTH, HEIGHT = 240, 180
VIEWS = [cv2.resize(it.read(), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for it in PHOTOS]
RED, GREEN = (200, 60, 60), (60, 131, 60)  # equally bright
SIGMAS, QUALITIES = (0, 2, 3, 5), (0, 95, 85)  # a quality of 0 is no JPEG
views = st.sampled_from(range(len(VIEWS))).map(VIEWS.__getitem__)
spots = st.tuples(st.integers(0, WIDTH - 20), st.integers(0, HEIGHT - 20))


def camera(seed, sigma, quality):
    """Each call takes a picture, with new noise and a new exposure."""
    rng = np.random.default_rng(seed)

    def shoot(view):
        light = view * rng.uniform(0.98, 1.02) + rng.normal(0, sigma, view.shape)
        image = light.round().clip(0, 255).astype(np.uint8)
        if not quality:
            return image
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return cv2.imdecode(packed, cv2.IMREAD_COLOR)

    return shoot


def cameras():
    return st.builds(camera, st.integers(0, 2**32), *map(st.sampled_from, (SIGMAS, QUALITIES)))


def shares_work(*images):
    """Whether the last frame has the first one's features."""
    engine = BlobEngine()
    first, *_, last = (engine.observe(image) for image in images)
    return last.features is first.features


def with_square(view, spot, side, colour):
    (x, y), view = spot, view.copy()
    view[y : y + side, x : x + side] = colour
    return view


def standing_out(view, spot):
    """A colour that differs from what is there by 64 levels in each channel."""
    ground = view[spot[1] : spot[1] + 12, spot[0] : spot[0] + 12].mean((0, 1))
    return np.where(ground > 128, ground - 64, ground + 64)


@pytest.mark.parametrize("sigma", SIGMAS[1:])
@pytest.mark.parametrize("quality", QUALITIES)
def test_noise_compression_and_flicker_are_hardly_ever_a_change(sigma, quality):
    shoot = camera(0, sigma, quality)
    assert sum(shares_work(shoot(view), shoot(view)) for view in VIEWS * 5) >= 5 * len(VIEWS) - 1


@given(views, cameras(), spots, st.integers(5, 12))
def test_a_small_object_that_comes_or_goes_is_a_change(view, shoot, spot, side):
    view = with_square(view, spot, 14, view[spot[::-1]])
    laid = with_square(view, spot, side, standing_out(view, spot))
    assert not shares_work(shoot(view), shoot(laid)) and not shares_work(shoot(laid), shoot(view))


@given(views, cameras(), spots, st.sampled_from([(2, 0), (0, 2), (1, 1), (3, 2)]))
def test_an_object_that_moves_by_a_few_pixels_is_a_change(view, shoot, spot, step):
    view = with_square(view, spot, 20, view[spot[::-1]])
    before, after = (
        with_square(view, it, 16, standing_out(view, spot)) for it in (spot, np.add(spot, step))
    )
    assert not shares_work(shoot(before), shoot(after))


@given(views, cameras(), spots)
def test_another_colour_of_equal_brightness_is_a_change(view, shoot, spot):
    assert not shares_work(*(shoot(with_square(view, spot, 5, it)) for it in (RED, GREEN)))


@given(views, cameras(), st.sampled_from([0, 1]), st.sampled_from([1.0, 0.3, 0.1]))
def test_a_camera_that_moves_by_a_pixel_is_a_change_even_in_a_faint_scene(view, shoot, axis, vivid):
    view = 128 + vivid * (view - 128.0)
    assert not shares_work(*(shoot(np.delete(view, end, axis)) for end in (0, -1)))


@settings(max_examples=10)
@given(views, cameras(), spots)
def test_a_slow_drift_adds_up(view, shoot, spot):
    start, end = with_square(view, spot, 12, RED), with_square(view, spot, 12, (140, 60, 60))
    steps = [start + share * (end - start.astype(float)) for share in np.linspace(0, 1, 21)]
    assert not shares_work(*map(shoot, steps))


@pytest.mark.parametrize(
    "change",
    [
        lambda view: view[:-1],
        lambda view: view[::-1, ::-1],
        lambda view: view[..., ::-1],
        lambda view: (view * 0.8).astype(np.uint8),
        lambda view: VIEWS[1],
    ],
)
def test_another_size_turn_light_or_photo_is_a_change(change):
    assert not shares_work(VIEWS[0], change(VIEWS[0]))


def test_pixels_and_depth_are_the_new_frames_and_each_turn_has_its_own_features():
    engine, lens = BlobEngine(), Intrinsics.of(200, 200, 120, 90, WIDTH, HEIGHT)

    def stood(image, metres, up):
        depth = Depth(np.full((HEIGHT, WIDTH), metres, np.float32), lens, np.array(up, float))
        return upright(engine.observe(image, depth))[0]

    first, second = stood(VIEWS[0], 1, (1, 0, 0)), stood(VIEWS[0] ^ 1, 2, (1, 0, 0))
    assert second.features is first.features and np.array_equal(second.image, first.image ^ 1)
    assert (first.depth.metres.max(), second.depth.metres.max()) == (1, 2)
    for up in ((-1, 0, 0), (0, -1, 0)):
        assert stood(VIEWS[0], 2, up).features is not first.features


def test_a_buffer_that_the_camera_writes_again_changes_no_earlier_scene():
    engine, buffer = BlobEngine(), VIEWS[0].copy()
    first = engine.observe(buffer)
    buffer[:] = VIEWS[1]
    assert engine.observe(buffer).features is not first.features
    assert np.array_equal(first.image, VIEWS[0])


def test_each_camera_has_its_own_last_scene_and_a_benchmark_can_drop_it():
    engine, wrist = BlobEngine(), LastScene()
    first = engine.observe(VIEWS[0])
    engine.observe(VIEWS[1], last=wrist)
    assert engine.observe(VIEWS[0]).features is first.features
    engine.forget_phrases()
    assert engine.observe(VIEWS[0]).features is not first.features


def test_features_do_not_grow_for_ever():
    assert not shares_work(*[VIEWS[0][:40, :40]] * 200)
