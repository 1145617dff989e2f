"""The shipped CPU models, with their real weights, on real photos."""

import json

import cv2
import numpy as np
import pytest

from helpers import DESK, box_iou, iou, sesame
from sesame_ros import Query
from sesame_ros.answer import Outcome
from sesame_ros.data.objects import read_objects
from sesame_ros.engines.loading import load_engine
from sesame_ros.options import Options
from sesame_ros.vision.images import read_image, write_image
from sesame_ros.vision.samples import COFFEE


@pytest.fixture(scope="module")
def ask(small, desk):
    scene = small.observe(desk)
    return lambda text: small.ask(scene, text)


def missed(how):
    return pytest.mark.xfail(reason=f"a known miss: {how}")


def is_on(instance, thing):
    return box_iou(instance.bbox, DESK[thing]) > 0.6


@pytest.mark.parametrize(
    ("text", "thing"),
    [
        ("bring me the white mug", "mug"),
        ("MUG", "mug"),
        ("Get my keyboard, please", "keyboard"),
        ("the roll of tape", "tape"),
        pytest.param("the telephone", "telephone", marks=missed("its handset is not masked")),
        ("the soda can on the left", "near can"),
        ("if there is no banana, find the keyboard", "keyboard"),
    ],
)
def test_what_is_on_the_desk_is_found(ask, text, thing):
    answer = ask(text)
    assert answer.outcome is Outcome.FOUND
    assert is_on(answer.instances[0], thing)


def test_an_absent_thing_with_nothing_like_it_is_just_denied(ask):
    answer = ask("the banana")
    assert (answer.outcome, answer.reply) == (Outcome.ABSENT, "I see no banana.")
    assert not answer.mask.any()


def test_a_wrong_colour_is_corrected_with_a_phrase_that_is_itself_found(ask):
    answer = ask("the green mug")
    [offer] = answer.alternatives
    assert (answer.outcome, answer.instances) == (Outcome.ABSENT, [])
    assert is_on(offer, "mug")
    assert np.array_equal(ask(offer.label).mask, offer.mask)


def test_two_that_fit_are_ambiguous_until_the_words_say_which(small):
    scene = small.observe(np.hstack([COFFEE.read(), COFFEE.read()[:, ::-1]]))
    answer, left = small.ask(scene, "the cup"), small.ask(scene, "the cup on the left")
    assert (answer.outcome, len(answer.instances)) == (Outcome.AMBIGUOUS, 2)
    assert not answer.mask.any()
    assert left.outcome is Outcome.FOUND
    assert left.mask.nonzero()[1].max() < scene.image.shape[1] / 2


@missed("the far can is not counted")
def test_a_small_distant_second_can_makes_the_query_ambiguous(ask):
    answer = ask("the can")
    assert (answer.outcome, len(answer.instances)) == (Outcome.AMBIGUOUS, 2)
    assert all(any(is_on(i, can) for i in answer.instances) for can in ("near can", "far can"))
    assert not answer.mask.any()


@pytest.mark.parametrize(
    "text",
    [
        "the jar of honey",
        "the mug by the elephant",
        pytest.param("the screwdriver", marks=missed("the mouse's cable leaves it uncertain")),
    ],
)
def test_what_is_clearly_not_there_is_absent_whatever_its_noun(ask, text):
    assert ask(text).outcome is Outcome.ABSENT


@pytest.mark.parametrize("text", ["asdfgh", "the zorbix mug", "the mug that is not white"])
def test_no_word_is_ignored(ask, text):
    assert ask(text).outcome in (Outcome.ABSENT, Outcome.UNCERTAIN)


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("the cup above the saucer", "the cup under the saucer"),
        ("the spoon right of the cup", "the spoon left of the cup"),
        pytest.param(
            "the metal spoon",
            "the wooden spoon",
            marks=pytest.mark.xfail(reason="a known miss: wood is left at even odds", strict=False),
        ),
    ],
)
def test_a_relation_or_material_that_is_plainly_wrong_is_not_found(small, true, false):
    scene = small.observe(COFFEE.read())
    assert small.ask(scene, true).outcome is Outcome.FOUND
    assert small.ask(scene, false).presence < 0.5


def test_a_marking_or_a_state_is_judged_on_its_owner(small):
    scene = small.observe(COFFEE.read())
    for true, false in [
        ("the cup with coffee in it", "the cup with a cat on it"),
        ("the cup with the brown handle", "the cup with the blue handle"),
        ("the plain cup", "the striped cup"),
    ]:
        assert small.ask(scene, false).presence < 0.5 <= small.ask(scene, true).presence


def test_a_denial_rules_out_only_what_it_names(ask):
    assert is_on(ask("the mug that is not green").instances[0], "mug")
    assert ask("the mug that is not green").outcome is Outcome.FOUND


@pytest.mark.parametrize("noun", ["mug", "stapler"])
def test_no_extra_word_raises_presence(ask, noun):
    wordier = ["left {}", "white {}", "coffee {}", "{} by the keyboard", "{} that is not red"]
    plain = ask(f"the {noun}").presence
    assert [each for each in wordier if ask(f"the {each.format(noun)}").presence > plain] == []


@missed("the cup's handle is left uncertain")
def test_a_part_is_found_on_its_whole(small):
    scene = small.observe(COFFEE.read())
    part, whole = (small.ask(scene, text) for text in ("the handle of the cup", "the cup"))
    assert part.outcome is Outcome.FOUND
    assert box_iou(part.instances[0].bbox, (195, 225, 70, 80)) > 0.4
    assert part.mask.sum() < 0.2 * whole.mask.sum()


def test_a_part_that_is_not_made_out_is_in_doubt(ask):
    assert ask("the zipper of the mug").outcome is Outcome.UNCERTAIN


def test_ordinals_count_along_a_row_and_stop_at_its_end(small):
    cup = cv2.resize(COFFEE.read()[10:390, 70:490], (180, 163), interpolation=cv2.INTER_AREA)
    row = np.full((480, 800, 3), 200, np.uint8)
    for left in range(10, 800, 200):
        row[160:323, left : left + 180] = cup
    scene = small.observe(row)
    for place, word in enumerate(["first", "second", "third", "fourth"]):
        answer = small.ask(scene, f"the {word} cup from the left")
        assert (answer.outcome, answer.instances[0].bbox[0] // 200) == (Outcome.FOUND, place)
    assert small.ask(scene, "the fifth cup from the left").reply == "I see only four cups."


@pytest.mark.parametrize(
    ("false", "true"), [("under the table", "table"), ("on the floor", "saucer")]
)
def test_a_false_place_is_corrected_with_the_true_one(small, false, true):
    answer = small.ask(small.observe(COFFEE.read()), f"the cup {false}")
    assert answer.outcome is Outcome.ABSENT
    assert answer.reply == f"The cup is on the {true}, not {false}. That one?"


def test_words_past_the_limit_leave_it_uncertain(ask):
    answer = ask(Query("the" + " white" * 22 + " mug with a handle", bare=True))
    assert answer.outcome is Outcome.UNCERTAIN
    assert "first 24 words" in answer.warnings[0]


def test_teaching_without_a_box_takes_the_prominent_thing(tmp_path):
    write_image(tmp_path / "cup.png", COFFEE.read())
    assert sesame("teach", "my cup", tmp_path / "cup.png", "--out", tmp_path / "objects") == 0
    [view] = read_objects(tmp_path / "objects")[0].views
    assert 0.15 < view.size / COFFEE.read().size < 0.7  # the cup, with or without its saucer


def test_a_covered_lens_is_not_absence(small):
    scene = small.observe(np.zeros((480, 640, 3), np.uint8))
    assert small.ask(scene, "the banana").outcome is Outcome.UNCERTAIN


def test_a_question_is_answered_from_masks_or_not_at_all(ask):
    answer = ask("What colour is the mug?")
    assert (answer.outcome, answer.reply) == (Outcome.REPLY, "The mug is white.")
    assert is_on(answer.instances[0], "mug") and not answer.mask.any()
    assert ask("What colour is the banana?").outcome is Outcome.ABSENT
    assert ask("Who left this here?").reply == "I cannot tell."


def test_an_answer_does_not_depend_on_earlier_queries(small, ask, desk):
    ask("the monitor")
    small.last_scene.forget()
    again, fresh = ask("the mouse"), small.ask(small.observe(desk), "the mouse")
    assert again.presence == fresh.presence
    assert iou(again.mask, fresh.mask) == 1


def test_sam_is_spared_when_nothing_needs_a_mask(small):
    scene = small.observe(COFFEE.read())
    assert small.ask(scene, "the elephant").outcome is Outcome.ABSENT
    assert "sam" not in scene.features


def test_ask_writes_json_a_mask_and_an_overlay(shared, desk, tmp_path, capsys):
    files = ["--mask", tmp_path / "m.png", "--overlay", tmp_path / "o.png", "--model", "small"]
    assert sesame("ask", shared / "data/rgbd/1.png", "the keyboard", "--json", *files) == 0
    [instance] = json.loads(capsys.readouterr().out)["instances"]
    assert box_iou(instance["bbox"], DESK["keyboard"]) > 0.8
    assert (read_image(tmp_path / "m.png")[..., 0] == 255).sum() == instance["area"]
    assert read_image(tmp_path / "o.png").shape == desk.shape


@pytest.mark.parametrize("model", ["own.yaml", "sesame-small"])
def test_a_model_with_an_lmm_sees_and_answers_in_words(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_text(
        "engine: cascade\nsam: facebook/sam2.1-hiera-tiny\nsam_size: 448\n"
        "lmm: HuggingFaceTB/SmolVLM-256M-Instruct\nblend: [0.99, 0.28, 0.66]"
    )
    engine = load_engine(Options(model, "cpu"))
    scene = engine.observe(COFFEE.read())
    true, false = (engine.ask(scene, text) for text in (COFFEE.true[0], COFFEE.false[0]))
    assert false.presence < 0.5 <= true.presence
    assert true.instances[0].mask.any()
    answer = engine.ask(scene, "What is the table made of?")
    assert (answer.outcome, answer.instances) == (Outcome.REPLY, [])
    assert "wood" in answer.reply.lower()


def test_doctor_passes_a_working_model_and_fails_a_random_one(release, capsys):
    assert sesame("doctor", "--model", "small") == 0
    assert "the mask is on the cup" in capsys.readouterr().out
    assert sesame("doctor", "--model", release) == 1


def test_a_need_is_met_by_what_would_serve_or_denied(small):
    scene = small.observe(COFFEE.read())
    met, unmet = (
        small.ask(scene, f"something to {use} with") for use in ("stir my tea", "cut paper")
    )
    assert met.outcome is Outcome.FOUND and met.reply.endswith("spoon.")
    assert iou(met.mask, small.ask(scene, "the spoon").mask) > 0.9
    assert (unmet.outcome, unmet.reply) == (Outcome.ABSENT, "I see nothing to cut paper with.")


@pytest.mark.parametrize("text", ["the cup drying peg", "the spoon polishing gadget"])
def test_a_compound_is_never_the_thing_that_its_first_word_names(small, text):
    answer = small.ask(small.observe(COFFEE.read()), text)
    assert answer.outcome in (Outcome.ABSENT, Outcome.UNCERTAIN)
