"""Whole-object boxes, on rendered scenes whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from rooms import Solid, looking, render
from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.vision.depth import grown
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.poses import moved_box, rotation_of

CARTON, CAN = Solid(0, 0, (0.16, 0.06, 0.2), yaw=0.6), Solid(0, 0, (0.08, 0.08, 0.14), True)
ABOVE = looking((0, -0.6, 0.4), (0, 0, 0.05))


def fitted(solids, pose=ABOVE, gravity=False, mask=lambda it: it, spoil=lambda *_: None, seed=0):
    """The first solid's box, in the map."""
    _, depth, masks = render(solids, pose, noise=0.002, seed=seed)
    spoil(depth.metres, masks[0])
    answer = Answer(Outcome.FOUND, instances=[Instance("thing", 1.0, mask(masks[0]))])
    locate(answer, depth.metres, depth.camera, depth.up if gravity else None)
    box = answer.instances[0].box3d
    assert list(box.size) == sorted(box.size, reverse=True)
    return moved_box(box, pose)


def error(box, solid):
    return np.linalg.norm(box.centre - solid.centre)


def tilt(box):
    return np.degrees(np.arccos(min(rotation_of(box.orientation)[2, 2], 1)))


def test_standing_things_are_boxed_whole_and_upright_with_no_gravity_given():
    random, errors = np.random.default_rng(0), []
    for seed in range(24):
        wide, deep, tall = random.uniform((0.06, 0.04, 0.05), (0.16, 0.1, 0.22))
        size = (deep, deep, tall) if seed % 2 else (wide, deep, tall)
        solid = Solid(0, 0, size, bool(seed % 2), random.uniform(0, np.pi))
        pose = looking((0.1, -random.uniform(0.5, 0.9), random.uniform(0.15, 0.6)), (0, 0, 0.08))
        box = fitted([solid], pose, seed=seed)
        errors.append(error(box, solid))
        assert tilt(box) < 2 and box.size[2] == pytest.approx(tall, abs=0.012), solid
    # Two are cartons seen square on from below their tops, whose depth nothing shows.
    assert np.median(errors) < 0.006 and sorted(errors)[-3] < 0.015, np.round(errors, 3)


@pytest.mark.parametrize("solid", [CARTON, CAN], ids=["carton", "can"])
def test_the_back_is_inferred_when_the_top_is_out_of_sight(solid):
    box = fitted([solid], looking((0, -0.6, 0.12), (0, 0, 0.08)), gravity=True)
    assert error(box, solid) < 0.008 and tilt(box) < 0.01
    assert box.size == pytest.approx(solid.size, abs=0.016)


def test_a_mask_that_leaks_onto_the_table_leaves_the_table_out():
    box = fitted([CAN], mask=lambda mask: grown(mask, 3))
    assert error(box, CAN) < 0.012 and box.points[:, 2].min() > 0.002


def test_a_hidden_base_reaches_the_table_but_a_stacked_one_does_not():
    assert error(fitted([CARTON, Solid(0, -0.17, (0.3, 0.04, 0.17))]), CARTON) < 0.012
    stacked = replace(CAN, base=0.08)
    assert error(fitted([stacked, Solid(0, 0, (0.12, 0.12, 0.08))]), stacked) < 0.012


def test_a_part_without_depth_is_taken_from_the_silhouette():
    def clear_top(metres, mask):
        metres[: int(np.nonzero(mask)[0].mean())] = 0

    box = fitted([CAN], looking((0, -0.6, 0.18), (0, 0, 0.07)), spoil=clear_top)
    assert box.size[2] == pytest.approx(0.14, abs=0.015)


def test_seen_from_overhead_it_reaches_down_to_the_table():
    book = Solid(0, 0, (0.2, 0.14, 0.05), yaw=0.4)
    box = fitted([book], looking((0, -0.02, 0.7), (0, 0, 0)))
    assert error(box, book) < 0.006 and box.size == pytest.approx(book.size, abs=0.012)


def test_a_picture_does_not_reach_into_its_wall():
    picture, wall = Solid(0, 0, (0.5, 0.02, 0.4), base=0.8), Solid(0, 0.06, (4, 0.1, 2.5))
    box = fitted([picture, wall], looking((0.4, -1.6, 1.1), picture.centre), gravity=True)
    assert error(box, picture) < 0.02 and box.size.min() < 0.06


def test_a_wall_behind_it_is_not_taken_for_the_table():
    wall = Solid(0, 0.15, (2, 0.1, 1))
    assert tilt(fitted([CARTON, wall])) < 2


@pytest.mark.parametrize("gravity", [False, True])
def test_a_desk_is_its_top_whatever_its_mask_takes_in(gravity):
    desk, screen = Solid(0, 0, (1.2, 0.7, 0.7), yaw=0.3), Solid(0, 0.2, (0.3, 0.05, 0.3), base=0.7)
    pose = looking((0, -0.9, 2.0), (0, 0, 0.7))
    both = np.any(render([desk, screen], pose)[2], 0)
    box = fitted([desk, screen], pose, gravity, mask=lambda _: both)
    assert box.centre == pytest.approx((0, 0, 0.7), abs=0.02)
    assert box.size == pytest.approx((1.2, 0.7, 0), abs=0.04)


def test_a_wall_is_a_plane_but_a_carton_seen_from_above_is_not():
    wall = Solid(0, 0, (3, 0.4, 2.4))
    box = fitted([wall], looking((0.5, -3.5, 1.2), (0, 0, 1.2)), gravity=True)
    assert box.centre[1] == pytest.approx(-0.2, abs=0.02) and min(box.size) < 0.01
    carton = Solid(0, 0, (0.45, 0.35, 0.3))
    box = fitted([carton], looking((0, -0.3, 1.4), (0, 0, 0.3)), gravity=True)
    assert error(box, carton) < 0.02
