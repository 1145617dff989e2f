"""The memory's rules, on rendered walks, with an engine that finds things by their paint."""

import json
import zipfile

import cv2
import numpy as np
import pytest

from blobs import BlobEngine
from rooms import SECOND, Solid, looking, mug, render, sweep
from sesame_ros.answer import Outcome
from sesame_ros.errors import DataError, ErrorCode
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.memory.selection import Selector
from sesame_ros.memory.views import Memory

RED, BLUE = mug(-0.8, 0, "red"), mug(0.8, 0, "blue")
THING = "the red thing"


def walk(memory, solids, poses=None, drift=0.0, unread=False):
    for pose in poses or sweep():
        image, depth, _ = render(solids, pose, 160, noise=0.001)
        if unread:  # as of a black or shiny thing
            depth.metres[np.ptp(image, axis=2) > 100] = 0
        believed = pose.copy()
        believed[:3, 3] += drift * np.array([0.6, -0.8, 0])
        stamp = (len(memory.keyframes) + 1) * SECOND
        memory.add(Keyframe.of(image, depth, believed, stamp, "optical"))
    return memory


def remembered(solids, poses=None, **options):
    return walk(Memory(BlobEngine(), **options), solids, poses)


def position(instance):
    return instance.placed.box.centre


def test_one_object_in_many_views_is_one_though_the_poses_drift():
    memory = walk(remembered([RED, BLUE]), [RED, BLUE], sweep()[::-1], drift=0.1)
    answer = memory.search("bring me the red thing")
    (found,) = answer.instances
    assert answer.outcome is Outcome.FOUND and answer.views_checked == 14
    assert position(found) == pytest.approx(RED.centre + np.array([0.06, -0.08, 0]), abs=0.02)
    assert found.placed.views > 1 and found.placed.stamp >= 13 * SECOND
    assert memory.search(THING).instances[0].id == found.id
    assert memory.search("the blue thing").instances[0].id != found.id


@pytest.mark.parametrize("x", [0.8, -0.66], ids=["never in one view", "side by side"])
def test_two_objects_are_ambiguous(x):
    answer = remembered([RED, mug(x, 0, "red")]).search(THING)
    assert answer.outcome is Outcome.AMBIGUOUS and len({it.id for it in answer.instances}) == 2
    assert sorted(position(it)[0] for it in answer.instances) == pytest.approx([-0.8, x], abs=0.03)


def test_furniture_is_one_object_though_something_stands_before_it_in_one_view():
    sofa, chair = Solid(0, 2, (1, 0.5, 0.8), colour="red"), Solid(0, 0, (0.25, 0.25, 0.6))
    poses = [looking((x, -2, 0.6), sofa.centre) for x in (-1.2, 0, 1.2)]
    (found,) = remembered([sofa, chair], poses).search(THING).instances
    assert position(found) == pytest.approx(sofa.centre, abs=0.15)


def test_a_ranking_is_over_the_room_from_where_the_camera_last_was():
    memory = remembered([RED, mug(0.8, 0, "red")])
    for word, x in (("nearest", 0.8), ("farthest", -0.8)):
        (found,) = memory.search(f"the {word} red thing").instances
        assert position(found)[0] == pytest.approx(x, abs=0.03)


def test_absent_counts_its_views_and_corrects_from_anywhere():
    answer = remembered([RED]).search("the green thing")
    assert answer.outcome is Outcome.ABSENT and not answer.instances
    assert answer.reply == "I have seen no green thing in 7 views. Did you mean the red thing?"
    assert position(answer.alternatives[0]) == pytest.approx(RED.centre, abs=0.02)


def test_more_views_outvote_a_phantom():
    grey, pose = mug(-0.8, 0, ""), sweep()[1]
    memory = remembered([RED], [pose])  # a glint makes the grey mug look red
    assert memory.search(THING).outcome is Outcome.FOUND
    walk(memory, [grey], [looking((x, -0.9, 0.5), grey.centre) for x in (-1.1, -0.9, -0.5)])
    answer = memory.search(THING)
    assert answer.outcome is Outcome.UNCERTAIN and answer.presence < 0.5


def test_a_view_with_no_depth_on_it_is_matched_with_those_that_have_some():
    memory = walk(remembered([RED], sweep()[:1]), [RED], sweep()[1:3], unread=True)
    (found,) = memory.search(THING).instances
    assert position(found) == pytest.approx(RED.centre, abs=0.02) and found.placed.views > 1


def test_a_view_with_no_depth_is_outvoted_like_any_other():
    grey = mug(-0.8, 0, "")
    memory = remembered([grey], [looking((x, -0.9, 0.5), grey.centre) for x in (-1.1, -0.5)])
    walk(walk(memory, [RED], sweep()[:1]), [grey], sweep()[:3])
    walk(memory, [RED], sweep()[1:2], unread=True)
    answer = memory.search(THING)
    assert answer.outcome is Outcome.UNCERTAIN and answer.presence < 0.5


def test_a_thing_whose_place_is_seen_empty_is_gone_and_found_where_it_went():
    memory = walk(remembered([RED]), [], sweep()[:3])
    answer = memory.search(THING)
    assert answer.outcome is Outcome.ABSENT and "gone" in answer.reply
    assert "seen empty" in answer.warnings[0] and memory.landmarks.all()[0].is_gone
    (found,) = walk(memory, [mug(0.8, 0, "red")], sweep()[4:]).search(THING).instances
    assert position(found)[0] == pytest.approx(0.8, abs=0.03)


def test_a_flat_thing_is_gone_when_good_views_show_no_sign_of_it():
    sheet = Solid(-0.8, 0, (0.2, 0.2, 0.002), colour="red")
    memory = walk(remembered([sheet]), [sheet], sweep()[:3])
    assert memory.search(THING).outcome is Outcome.FOUND
    assert "gone" in walk(memory, [], sweep()[:3] * 3).search(THING).reply


def test_neither_a_hidden_place_nor_its_earlier_emptiness_counts_against_it():
    memory = walk(remembered([]), [RED], sweep()[:3])
    walk(memory, [RED, Solid(-0.8, -0.35, (1.5, 0.05, 0.4))], sweep()[:3])
    assert memory.search(THING).outcome is Outcome.FOUND


def test_it_is_not_absent_from_views_that_were_not_searched():
    memory = remembered([RED])
    answer = memory.search(THING, index_seconds=0)
    assert (answer.outcome, answer.views_checked) == (Outcome.UNCERTAIN, 1)
    memory.clear()
    assert memory.search(THING).error_code is ErrorCode.NO_IMAGE


def test_an_id_from_before_it_was_cleared_names_no_other_object():
    memory = remembered([RED], sweep()[:2])
    (before,) = memory.search(THING).instances
    memory.clear()
    (after,) = walk(memory, [BLUE], sweep()[-2:]).search("the blue thing").instances
    assert after.id != before.id and len(memory.landmarks.all()) == 1


def test_at_its_limit_it_drops_repeats_before_the_only_view_of_a_place():
    memory = walk(remembered([RED], max_keyframes=8), [RED], sweep()[-1:] * 6)
    assert len(memory.keyframes) == 8 and memory.search(THING).outcome is Outcome.FOUND


def test_a_saved_memory_gives_the_same_answer(tmp_path):
    memory, path = remembered([RED, BLUE]), tmp_path / "room.memory"
    memory.search("the blue thing")
    before = memory.search(THING)
    memory.save(path)
    memory.clear()
    memory.load(path)
    assert memory.search(THING).instances[0].to_json() == before.instances[0].to_json()
    with pytest.raises(DataError, match="'map', not 'odom'"):
        Memory(BlobEngine(), "odom").load(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(DataError, match="damaged"):
        memory.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("memory.json", json.dumps({"format_version": 2}))
    with pytest.raises(DataError, match="version 2"):
        memory.load(path)
    assert len(memory.keyframes) == 7


def test_a_large_noisy_frame_leaves_room_for_its_features():
    depth = render([], sweep()[0], 640)[1]
    noise = np.random.default_rng(0).integers(256, size=(1500, 2000, 3), dtype=np.uint8)
    assert Keyframe.of(noise, depth, np.eye(4), 0, "").nbytes < 410_000


def test_a_busy_scene_before_a_still_camera_gives_few_keyframes():
    depth, selector = render([], pose := sweep()[0], 160)[1], Selector()
    random = np.random.default_rng(0)

    def busy():
        return cv2.resize(random.integers(256, size=(6, 8, 3), dtype="u1"), (160, 120)), depth

    kept = [selector.offer(busy, pose, tick * SECOND // 5, "") for tick in range(600)]
    assert 5 < sum(map(bool, kept)) < 15


def test_the_selector_keeps_the_sharpest_and_then_only_what_is_new():
    (here, there), selector = sweep()[1:6:4], Selector()
    sharp, depth, _ = render([RED], here, 160)
    blurred, bare = sharp // 2 + np.roll(sharp, 3, 1) // 2, render([], here, 160)[0]
    frames = [(blurred, here), (sharp, here), (blurred, here), *[(sharp, here)] * 300]
    frames += [*[(bare, here)] * 20, (np.zeros_like(sharp), there), (bare, there)]
    kept = [
        selector.offer(lambda image=image: (image, depth), pose, number * SECOND // 10, "")
        for number, (image, pose) in enumerate(frames)
    ]
    numbers = [each.stamp * 10 // SECOND for each in filter(None, [*kept, selector.flush()])]
    assert len(numbers) == 3 and numbers[0] == 1 and 303 <= numbers[1] < 320 and numbers[2] == 324
