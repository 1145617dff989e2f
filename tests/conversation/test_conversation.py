"""Conversation as a library class, on an engine whose every answer is known."""

import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blobs import PAINTS, BlobEngine, centre, table
from helpers import sesame
from sesame_ros import Conversation, ErrorCode, Outcome, Query, SesameError
from sesame_ros.conversation.talk import Conversations
from sesame_ros.data import sources
from sesame_ros.evaluation.conversation import DialogueFiles, converse
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.images import read_image, write_image

ENGINE = BlobEngine()
LEFT, MIDDLE, RIGHT, BOX = (60, 170), (170, 60), (300, 170), (355, 170)
THINGS = (
    ("red", "mug", *LEFT, 18),
    ("blue", "mug", *MIDDLE, 18),
    ("red", "mug", *RIGHT, 28),
    ("green", "box", *BOX, 16),
)
TWINS = (("red", "mug", 140, 120, 20), ("red", "mug", 240, 120, 20))
SCENE = ENGINE.observe(table(*THINGS))


def after(*turns, scene=SCENE):
    talk = Conversation(ENGINE)
    return [talk.say(scene, text) for text in turns][-1]


def found(answer):
    assert answer.outcome is Outcome.FOUND, answer.reply or answer.error_msg
    return [centre(each) for each in answer.instances]


@pytest.mark.parametrize(
    "words",
    [
        "yes", "Yes, please!", "yeah that one", "uh huh", "OK", "right", "that's it", "it",
        "yes bring it to me", "no, wait, yes", "sure, thanks", "yes, the green box", "go ahead",
    ],
)  # fmt: skip
def test_an_offer_is_accepted(words):
    assert found(after("bring me the blue box", words)) == [BOX]


@pytest.mark.parametrize(
    ("words", "places"),
    [
        ("the left one", [LEFT]),
        ("right", [RIGHT]),
        ("uh the one on the right please", [RIGHT]),
        ("bring me the mug on the left", [LEFT]),
        ("the bigger one", [RIGHT]),
        ("the blue one", [MIDDLE]),
        ("the small red one", [LEFT]),
        ("the middle one", [MIDDLE]),
        ("the second", [MIDDLE]),
        ("number three", [RIGHT]),
        ("the last one", [RIGHT]),
        ("second from the right", [MIDDLE]),
        ("the one at the back", [MIDDLE]),
        ("the one next to the box", [RIGHT]),
        ("the one farthest from the green box", [LEFT]),
        ("not the red ones", [MIDDLE]),
        ("not the blue one, the left one", [LEFT]),
        ("the left, no, the right one", [RIGHT]),
        ("the red ones", [LEFT, RIGHT]),
        ("all of them", [LEFT, RIGHT, MIDDLE]),
        ("either", [LEFT]),
        ("no, the box", [BOX]),
    ],
)
def test_one_of_several_is_chosen(words, places):
    assert found(after("the mug", words)) == places


@pytest.mark.parametrize(
    ("turns", "places"),
    [
        (["the green mug", "no, the blue one"], [MIDDLE]),
        (["the green mug", "no", "the right one"], [RIGHT]),
        (["the green mug", "the other one", "the top one"], [MIDDLE]),
        (["the red mug", "both"], [LEFT, RIGHT]),
        (["the red mug", "the left one", "no, the other one"], [RIGHT]),
        (["the red mug", "the left one", "pick it up"], [LEFT]),
        (["the mug", "the red one", "the second"], [RIGHT]),
        (["the mug", "yes", "thanks", "the left one"], [LEFT]),
        (["bring me the blue mug and the box"], [MIDDLE, BOX]),
        (["bring me the red mug and the box", "the left one"], [LEFT, BOX]),
        (["bring me a red box or a blue mug"], [MIDDLE]),
    ],
)
def test_a_longer_talk(turns, places):
    assert found(after(*turns)) == places


def test_the_one_behind_it():
    scene = ENGINE.observe(table(("red", "mug", 200, 150, 25), ("blue", "mug", 205, 95, 20)))
    assert found(after("the red mug", "the one behind it", scene=scene)) == [(205, 95)]
    assert after("the blue mug", "the one behind it", scene=scene).outcome is Outcome.ABSENT


@pytest.mark.parametrize(
    "turns",
    [
        ["yes"], ["the left one"], ["it"], ["both"], ["bring it here"], ["thank you"],
        ["don't bring me the box"], ["the box", "yes"], ["the blue box", "no"],
        ["the blue box", "no", "yes"], ["the blue box", "never mind", "yes"],
        ["the blue box", "don't bring me anything", "yes"], ["the blue box", "yes... no"],
    ],
)  # fmt: skip
def test_words_that_mean_no_object_get_a_reply_and_no_mask(turns):
    answer = after(*turns)
    assert (answer.outcome, answer.instances, answer.alternatives) == (Outcome.REPLY, [], [])
    assert answer.reply and not answer.mask.any()


@pytest.mark.parametrize(
    "turns", [["the box", "the other one"], ["the mug", "the green one"], ["the mug", "the fifth"]]
)
def test_a_choice_that_fits_nothing_is_absent(turns):
    assert after(*turns).outcome is Outcome.ABSENT


@pytest.mark.parametrize("text", ["stop sign", "robot vacuum", "the orange"])
def test_a_new_request_keeps_its_words(text):
    assert after("the box", text).expression == text


def test_a_missing_thing_among_several_is_named():
    answer = ENGINE.ask(SCENE, "bring me the box and the book")
    assert (answer.outcome, answer.reply) == (Outcome.ABSENT, "Here is the box. I see no book.")


@pytest.mark.parametrize("text", ["yes", "uh huh", "don't bring me the box"])
def test_an_engine_finds_nothing_for_what_asks_for_nothing(text):
    assert ENGINE.ask(SCENE, text).outcome is Outcome.REPLY


@pytest.mark.parametrize("mark", ["[BLANK_AUDIO]", "(door closes)", "thanks", "why?"])
def test_an_offer_outlasts_what_is_no_answer(mark):
    assert found(after("the blue box", mark, "Yes. [Music]")) == [BOX]


def test_a_mask_that_was_turned_down_is_not_returned_again():
    assert after("the box", "no, that's the bed").outcome is Outcome.REPLY
    again = after("the box", "no, that's the bed", "bring me the box")
    assert (again.outcome, again.reply, again.alternatives) == (
        Outcome.ABSENT,
        "I see no other box.",
        [],
    )
    assert found(after("the red mug", "the left one", "no", "the red mug")) == [RIGHT]
    assert not after("the blue box", "no", "the red box").alternatives


def test_why_speaks_the_last_reasons():
    first, why = after("the mug left of the box"), after("the mug left of the box", "why?")
    assert why.reasons == first.reasons and why.outcome is Outcome.REPLY
    assert '"left of the box": ' in why.reply and not why.mask.any()


def test_what_a_question_counted_can_be_chosen_from():
    assert found(after("how many red mugs are there?", "the second one")) == [RIGHT]
    assert after("the blue mug", "is it left of the box?").reply == "Yes."


def test_a_destination_outlasts_a_question():
    answer = after("put the red mug on the book", "the left one")
    assert found(answer) == [LEFT] and answer.destination.outcome is Outcome.ABSENT
    assert answer.reply.endswith("I see no book.")


def test_an_ambiguous_reply_tells_the_candidates_apart():
    assert ENGINE.ask(SCENE, "the mug").reply.endswith(
        "The one on the left, the blue one in the middle, or the one on the right?"
    )


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(PAINTS)), st.integers(0, 5), st.integers(0, 2)),
        min_size=2, max_size=4, unique_by=lambda thing: thing[1:],
    )
)  # fmt: skip
def test_each_description_picks_its_own(grid):
    scene = ENGINE.observe(table(*((c, "mug", 40 + 60 * x, 50 + 70 * y, 18) for c, x, y in grid)))
    question = ENGINE.ask(scene, "the mug").reply.rpartition(". ")[2]
    if question != "Which one do you mean?":
        options = question.replace(", or ", ", ").split(", ")
        picked = [found(after("the mug", option, scene=scene)) for option in options]
        assert sorted(picked) == sorted([(40 + 60 * x, 50 + 70 * y)] for _, x, y in grid)


def noisy(pixels, gain=1.0):
    noise = np.random.default_rng(0).normal(0, 4, pixels.shape)
    return ENGINE.observe((pixels * gain + noise).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(("pan", "gain"), [(0, 1), (100, 1), (-100, 0.8), (37, 1.1)])
def test_the_offered_twin_is_followed_when_the_camera_moves(pan, gain):
    talk = Conversation(ENGINE)
    [offer] = talk.say(ENGINE.observe(table(*TWINS)), "the green mug").alternatives
    answer = talk.say(later := noisy(table(*TWINS, pan=pan), gain), "yes")
    assert np.allclose(found(answer), [(140 - pan, 120)], atol=2)
    assert answer.instances[0].id == offer.id != 0
    again = {each.id: centre(each)[0] for each in talk.say(later, "the mug").instances}
    assert len(again) == 2 and again[offer.id] == pytest.approx(140 - pan, abs=2)


@pytest.mark.parametrize(
    "later",
    [
        table(TWINS[1]),
        table(TWINS[1], pan=100),  # the twin now stands at the very pixels of the offer
        table(("blue", *TWINS[0][1:]), TWINS[1]),
        table(*TWINS)[::-1, ::-1].copy()[:, :190],
        np.zeros((240, 400, 3), np.uint8),
    ],
)
def test_an_offer_that_has_gone_is_lost_and_never_swapped(later):
    talk, first = Conversation(ENGINE), ENGINE.observe(table(*TWINS))
    talk.say(first, "the green mug")
    answer = talk.say(noisy(later), "yes")
    assert (answer.outcome, answer.instances) == (Outcome.UNCERTAIN, [])
    assert "lost" in answer.reply
    assert found(talk.say(first, "yes")) == [(140, 120)]


def test_a_cancelled_turn_offers_nothing():
    def cancel():
        raise SesameError("cancelled", ErrorCode.CANCELLED)

    talk = Conversation(ENGINE)
    talk.say(SCENE, "the green mug")
    assert talk.say(SCENE, "the blue box", Progress(check=cancel)).outcome is Outcome.ERROR
    assert talk.say(SCENE, "yes").outcome is Outcome.REPLY


WORDS = "yes no the one other left it both not next to box mug red second behind of , and".split()


@settings(max_examples=30)
@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5), max_size=3))
def test_no_talk_breaks_it(turns):
    talk = Conversation(ENGINE)
    for text in ["the green mug", *map(" ".join, turns)]:
        answer = talk.say(SCENE, Query(text, id="turn"))
        assert answer.error_code in (ErrorCode.NONE, ErrorCode.BAD_QUERY), answer.error_msg
        assert answer.id == "turn" and all(each.id for each in answer.instances)


def test_conversations_are_apart_bounded_and_expire():
    talks = Conversations(ENGINE, limit=2)
    for name in "abc":
        talks.say(name, SCENE, "the blue box" if name != "b" else "the green mug")
    assert len(talks) == 2
    assert [found(talks.say(name, SCENE, "yes")) for name in "bc"] == [[LEFT], [BOX]]
    assert talks.say("a", SCENE, "yes").outcome is Outcome.REPLY
    talks.lifetime = 0
    assert talks.say("c", SCENE, "it").outcome is Outcome.REPLY


def test_chat_answers_each_line(release, tmp_path, monkeypatch, capsys):
    write_image(photo := tmp_path / "table.png", SCENE.image)
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeffyes\r\n\n?!\n bring me the mug \n"))
    assert sesame("chat", photo, "--json", "--model", release, "--device", "cpu") == 0
    nothing, empty, mug = map(json.loads, capsys.readouterr().out.splitlines())
    assert (nothing["outcome"], empty["error_name"]) == ("REPLY", "BAD_QUERY")
    assert (mug["expression"], mug["error_name"]) == ("the mug", "NONE")


def test_the_scripted_speaker(shapes_data, tmp_path):
    source = sources.from_folder(shapes_data, [], "train", None)
    samples, files = source.samples, DialogueFiles(tmp_path, source)
    for sample in samples:
        scene = ENGINE.observe(read_image(sample.photo))
        files.add(converse(ENGINE, scene, sample, ENGINE.ask(scene, sample.query)))
    scores = DialogueFiles(tmp_path, source).scores()
    assert scores["converse_queries"] == sum(not sample.present for sample in samples) == 3
    # Of the three offers, the last is of the other box, so the speaker has to say more.
    assert (scores["converse_guess_right"], scores["converse_guess_wrong"]) == (66.7, 33.3)
    assert (scores["converse_alone_right"], scores["converse_right_unrestated"]) == (0, 66.7)
    assert (scores["converse_right"], scores["converse_wrong"]) == (100, 0)
