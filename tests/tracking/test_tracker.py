import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from helpers import iou
from scenes import backdrop, ball, board, render
from sesame_ros.answer import Instance
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.runtime.hub import fetch
from sesame_ros.runtime.pixels import Normaliser
from sesame_ros.tracking.carrying import Outline, carry
from sesame_ros.tracking.frames import MAX_FRAMES, Buffer, Frame
from sesame_ros.tracking.tracker import Tracker, load_tracker
from sesame_ros.tracking.updates import MODEL, State
from sesame_ros.tracking.windows import Window

WORLD, BALL, SIZE = backdrop(900, 240), ball(), (320, 240)


def view(*places, pan=0, cover=None):
    """A frame with a ball at each x, and the first ball's mask."""
    things = [(BALL, (x, 120)) for x in places] + [(board(100, 160), (cover, 120))] * bool(cover)
    image, masks = render(WORLD, things, SIZE, pan)
    return image, masks[0]


def started(sam2, first, **options):
    tracker = Tracker(sam2, **options)
    tracker.add(Instance("the ball", 0.9, first[1], id=7), first[0], 0.0)
    return tracker


def follow(sam2, first, *later, every=0.4):
    """Each state's initial. A mask must be on the ball if it is TRACKING, and otherwise empty."""
    tracker, states = started(sam2, first), ""
    for number, (image, truth) in enumerate(later, 1):
        [update] = tracker.step(image, number * every)
        assert (update.instance.id, update.instance.label) == (7, "the ball")
        if update.state is State.TRACKING:
            assert iou(update.instance.mask, truth) > 0.8
        else:
            assert not update.instance.mask.any()
        states += update.state.name[0]
    return states


def test_it_leaves_beside_a_twin_and_is_found_again(sam2):
    assert follow(sam2, *(view(x, 200) for x in (60, 15, -60, -60, 70))) == "TLLT"


def test_a_twin_that_moves_to_its_place_is_not_it(sam2):
    places = (50, 250), (10, 230), (-60, 150), (-60, 50)
    assert follow(sam2, *(view(*each) for each in places)) == "TLL"


@pytest.mark.parametrize(("back", "states"), [((190, 125), "TLLLL"), ((60, 250), "TLLTT")])
def test_twins_that_both_left_are_told_apart_only_by_their_places(sam2, back, states):
    places = (60, 250), (15, 295), (-60, 380), (-60, 380), back, back
    assert follow(sam2, *(view(*each) for each in places)) == states


def test_a_twin_elsewhere_in_the_room_is_not_it(sam2):
    pans = 0, 40, 100, 160, 220, 280, 340, 260, 180, 100, 0
    assert follow(sam2, *(view(50, 520, pan=pan) for pan in pans)) == "TLLLLLLLLT"


def test_a_hidden_object_is_occluded_and_in_time_lost(sam2):
    hidden = view(100, 220, cover=100)
    assert follow(sam2, view(100, 220), hidden, hidden, hidden, view(100, 220), every=1.2) == "OOLT"


def test_it_is_found_again_after_the_camera_paused_and_changed_its_size(sam2):
    image, truth = (each.repeat(2, 0).repeat(2, 1) for each in view(160, 260, pan=40))
    assert follow(sam2, view(160, 260), (image, truth), every=30) == "T"


def test_it_catches_up_from_the_frame_that_was_answered(sam2):
    """By then its twin stands where it stood, and more frames have passed than are kept."""
    first, count = view(160, 40), 2 * MAX_FRAMES
    with Tracker(sam2, background=True) as tracker:
        tracker.hold()
        for number in range(1, count + 1):
            image, truth = view(160 + 120 * number / count, 40 + 120 * number / count)
            assert tracker.step(image, number / 30) == []
        tracker.add(Instance("", 1.0, first[1], id=1), first[0], 0.0)
        tracker.hold(False)
        while not (updates := tracker.step(image, (number := number + 0.01) / 30)):
            assert number < count + 6, "it never caught up"
            time.sleep(0.1)
    assert iou(updates[0].instance.mask, truth) > 0.85


def test_a_model_that_is_seconds_late_still_catches_up(sam2, monkeypatch):
    """Six seconds of frames arrive during each look."""
    tracker, encode, moments = started(sam2, view(100)), sam2.encode, []

    def slow_encode(picture):
        for _ in range(12):
            moments.append(moment := 0.5 * (len(moments) + 1))
            tracker._buffer.append(Frame(view(100 + moment)[0], moment))
            tracker._newest = moment
        return encode(picture)

    monkeypatch.setattr(sam2, "encode", slow_encode)
    assert tracker._look() and tracker._look()
    found = tracker._tracks[7].found
    assert found.time == moments[-1]
    assert iou(found.outline.mask, view(100 + moments[-1])[1]) > 0.85


def test_flow_keeps_a_thin_object_that_the_camera_follows_past_a_busy_background():
    world = np.random.default_rng(0).integers(0, 256, (30, 112, 3), np.uint8)
    world, stick = world.repeat(8, 0).repeat(8, 1), board(10, 70)
    outline = None
    for step in range(8):
        image, [truth] = render(world, [(stick, (160 + 22 * step, 120))], SIZE, 20 * step)
        frame = Frame(image, step / 10)
        outline = carry(outline, frame) if step else Outline.drawn(frame, truth, 1.0)
    assert iou(outline.mask, truth) > 0.7


def test_flow_carries_a_mask_and_gives_up_when_the_object_goes():
    image, truth = view(100)
    outline = Outline.drawn(Frame(image, 0.0), truth, 1.0)
    for step in range(1, 6):
        image, truth = view(100 + 14 * step, pan=3 * step)
        outline = carry(outline, Frame(image, step / 10))
    assert iou(outline.mask, truth) > 0.85
    assert carry(outline, Frame(view(170, pan=15, cover=170)[0], 0.6)) is None


def test_four_objects_and_no_more(sam2):
    places = 40, 120, 200, 280
    (image, masks), (later, truths) = (
        render(WORLD, [(BALL, (x, y)) for x in places], SIZE) for y in (120, 130)
    )
    tracker = Tracker(sam2)
    for id_, mask in enumerate(masks, 1):
        tracker.add(Instance("", 1.0, mask, id=id_), image, 0.0)
    with pytest.raises(SesameError, match="4 objects") as refusal:
        tracker.add(Instance("", 1.0, masks[0], id=5), image, 0.0)
    assert refusal.value.code is ErrorCode.BUSY
    overlaps = [iou(it.instance.mask, truths[it.instance.id - 1]) for it in tracker.step(later, 1)]
    assert len(overlaps) == 4 and min(overlaps) > 0.85


def test_a_failure_of_the_model_ends_only_the_objects_at_hand(sam2, monkeypatch):
    image, mask = first = view(100)
    tracker = started(sam2, first)
    with monkeypatch.context() as patch, pytest.raises(SesameError) as failure:
        patch.setattr(sam2, "encode", lambda _: (_ for _ in ()).throw(MemoryError()))
        tracker.step(image, 1.0)
    assert failure.value.code is ErrorCode.OUT_OF_MEMORY
    tracker.add(Instance("", 1.0, mask, id=8), image, 1.0)
    assert [(it.instance.id, it.state) for it in tracker.step(image, 2.0)] == [(8, State.TRACKING)]


def test_bad_input_is_named(sam2):
    (image, mask), tracker = view(100), Tracker(sam2)
    tracker.step(image, 1.0)
    for call, cause in (
        (lambda: tracker.step(image, 1.0), "must increase"),
        (lambda: tracker.step(image[..., 0], 2.0), "uint8 RGB"),
        (lambda: tracker.add(Instance("", 1.0, mask[1:]), image, 1.0), "320x239, but .* 320x240"),
        (lambda: tracker.add(Instance("", 1.0, mask & False), image, 1.0), "empty"),
        (lambda: load_tracker(size=300), "multiple of 224"),
        (lambda: load_tracker("facebook/sam2/tiny"), "neither a folder nor a hub id"),
    ):
        with pytest.raises(SesameError, match=cause):
            call()


def test_on_a_pretend_gpu_every_frame_goes_through_sam2(pretend_gpu):
    """A check of where tensors are. The arithmetic is the CPU's."""
    (image, mask), (later, truth) = view(100), view(115)
    with (
        pretend_gpu() as gpu,
        load_tracker(size=224, device="cuda", precision="float32") as tracker,
    ):
        tracker.add(Instance("", 1.0, mask, id=1), image, 0.0)
        operations, waits = gpu.operations, gpu.waits.total()
        [update] = tracker.step(later, 0.1)
    assert gpu.operations > operations + 1000
    assert gpu.waits.total() == waits + 1
    assert iou(update.instance.mask, truth) > 0.9


@torch.inference_mode()
def test_our_steps_give_the_logits_of_transformers_own_video_loop(sam2):
    config = Sam2VideoConfig.from_pretrained(fetch(MODEL))
    config.image_size = config.prompt_encoder_config.image_size = 224
    config.vision_config.backbone_feature_sizes = [[56, 56], [28, 28], [14, 14]]
    config.memory_attention_rope_feat_sizes = [14, 14]
    theirs = Sam2VideoModel.from_pretrained(fetch(MODEL), config=config).eval()
    normalise = Normaliser.of(fetch(MODEL))
    frames = [(image[:224, :224], mask[:224, :224]) for image, mask in map(view, (90, 110, 130))]
    session = Sam2VideoInferenceSession(video_height=224, video_width=224, dtype=torch.float32)
    known = torch.from_numpy(frames[0][1].copy())[None, None]
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, known.float())
    session.obj_with_new_inputs = [1]
    theirs(session, frame=normalise(frames[0][0]))
    first, recent = sam2.begin(sam2.encode(frames[0][0]), frames[0][1]), []
    for image, _ in frames[1:]:
        expected = theirs(session, frame=normalise(image))
        readings = sam2.predict(features := sam2.encode(image), first, recent)
        prediction = max(readings, key=lambda each: each.quality)
        recent.insert(0, sam2.remember(features, prediction))
        # They keep their memories in bfloat16.
        assert prediction.logits == pytest.approx(expected.pred_masks[0, 0].numpy(), abs=0.1)
        assert prediction.presence == pytest.approx(float(expected.object_score_logits), abs=0.05)


@given(st.lists(st.floats(0.001, 2), min_size=1, max_size=200))
def test_the_buffer_is_bounded_and_keeps_both_ends(gaps):
    buffer, times = Buffer(), np.cumsum(gaps).tolist()
    for moment in times:
        buffer.append(Frame(None, moment))
    kept = [frame.time for frame in buffer.after(0)]
    assert len(kept) == min(len(times), MAX_FRAMES)
    assert kept == sorted(kept) and (kept[0], kept[-1]) == (times[0], times[-1])
    assert max(np.diff([0, *kept])) <= max(*gaps, 2 * times[-1] / (MAX_FRAMES - 1)) + 1e-9


@given(*[st.integers(0, 60)] * 2, *[st.integers(20, 120)] * 2)
def test_a_mask_survives_being_cut_out_and_pasted_back(x, y, width, height):
    mask = np.zeros((200, 240), bool)
    mask[y : y + height, x : x + width] = True
    box = Window.of(mask)
    window = box.sized(1.5 * box.size)
    assert iou(window.paste(window.cut(mask, 128) / 16 - 8, np.array([240, 200])), mask) > 0.97
