"""The evaluator on layouts of boxes, where every true answer is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sesame_ros import Instance, Outcome, Query
from sesame_ros.language.parser import parse
from sesame_ros.language.tags import Act
from sesame_ros.language.text import ORDINALS, singular_of
from sesame_ros.reasoning.answers import Answerer, needs_no_look
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.reasoning.questions import answer_question
from sesame_ros.reasoning.things import Finder, Found, Thing
from sesame_ros.reasoning.thresholds import Thresholds

WIDTH, HEIGHT = 200, 120
PAINTS = {"red": (220, 30, 30), "blue": (30, 30, 220)}


class Layout(Finder):
    """Each object is (colour, noun, x, y, width, height, chance)."""

    def __init__(self, objects):
        self.image, self.objects = np.zeros((HEIGHT, WIDTH, 3), np.uint8), []
        for colour, noun, x, y, width, height, chance in objects:
            mask = np.zeros((HEIGHT, WIDTH), bool)
            mask[y : y + height, x : x + width] = True
            self.image[mask] = PAINTS[colour]
            self.objects.append((colour, noun, Thing.of(Instance(noun, chance, mask))))

    def find(self, words, every=False):
        assert words.words, "a model cannot look for no words"
        said = PAINTS.keys() & set(words.words)
        things = [it for c, n, it in self.objects if n == singular_of(words.noun) and said <= {c}]
        best = max((it.instance.score for it in things), default=0.02)
        return Found(best, {it: it.instance.score / best for it in things})

    def names(self):
        return [(noun, thing) for _, noun, thing in self.objects]

    def pixels(self, thing):
        return self.image


def ask(objects, text):
    request, answerer = parse(text), Answerer(Evaluator(Layout(objects), Thresholds()))
    if request.act is Act.FIND:
        return needs_no_look(request) or answerer.request(request)
    return answer_question(request, answerer)


def lefts(answer):
    return [each.bbox[0] for each in answer.instances]


def cup(x, colour="red", y=40, chance=0.95):
    return colour, "cup", x, y, 16, 20, chance


def mirrored(objects):
    return [(c, n, WIDTH - x - w, y, w, h, chance) for c, n, x, y, w, h, chance in objects]


def layouts(chances):
    cell = st.tuples(st.integers(0, 7), st.integers(0, 3), st.sampled_from(list(PAINTS)), chances)
    cells = st.lists(cell, min_size=2, max_size=6, unique_by=lambda each: each[0])
    return cells.map(
        lambda them: [
            (colour, "cup" if at else "box", 4 + 25 * x, 10 + 8 * y, 16, 20, chance)
            for at, (x, y, colour, chance) in enumerate(them)
        ]
    )


SURE, DOUBTFUL = layouts(st.just(0.95)), layouts(st.sampled_from([0.2, 0.4, 0.8, 0.95]))
SIDED = [
    "the {} cup",
    "the second cup from the {}",
    "the red cup on the {}",
    "the cup to the {} of the box",
    "the cups on the {}",
]
TABLE = "blue", "table", 20, 60, 120, 20, 0.95


@given(DOUBTFUL, st.sampled_from(SIDED))
def test_mirroring_swaps_left_and_right(objects, form):
    one, other = ask(objects, form.format("left")), ask(mirrored(objects), form.format("right"))
    assert (one.outcome, one.presence) == (other.outcome, pytest.approx(other.presence))
    assert sorted(lefts(one)) == sorted(WIDTH - 16 - x for x in lefts(other))


@given(SURE, st.integers(1, 6))
def test_an_ordinal_is_that_very_one(objects, index):
    cups = sorted(each[2] for each in objects if each[1] == "cup")
    answer = ask(objects, f"the {ORDINALS[index]} cup from the left")
    expected = Outcome.FOUND if index < len(cups) else Outcome.ABSENT
    assert (answer.outcome, lefts(answer)) == (expected, cups[index : index + 1])


@given(DOUBTFUL, st.sampled_from(["the {} cup", "the {} cup from the right", "the {} biggest cup"]))
def test_a_rank_past_the_count_is_never_found(objects, form):
    count = len(ask(objects, "the cups").instances)
    answer = ask(objects, form.format(ORDINALS[max(count, 1)]))
    assert answer.outcome in (Outcome.ABSENT, Outcome.UNCERTAIN)


BEFORE = ["", "red ", "left ", "second ", "biggest "]
AFTER = [
    " next to the box",
    " on the table",
    " that is not blue",
    " behind the box",
    " closest to the box",
]


@given(DOUBTFUL, st.sampled_from(BEFORE), st.sampled_from(AFTER))
def test_no_added_word_raises_presence(objects, before, after):
    plain, half, whole = (
        ask(objects, text).presence
        for text in ("the cup", f"the {before}cup", f"the {before}cup{after}")
    )
    assert max(half, whole, ask(objects, f"the cup{after}").presence) <= plain
    assert whole <= half + 1e-9 or before in ("left ", "second ", "biggest ")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("the cup on the table", [30]),
        ("the cup under the table", [100]),
        ("the cup that is not on the table and not under the table", [170]),
        ("the blue cup to the right of the cup on the table", [170]),
        ("the cup between the cup on the table and the blue cup", [100]),
        ("the cup farthest from the blue cup", [30]),
        ("if there is a dog, segment it, otherwise the blue cup", [170]),
        ("if there is a table, find the left cup, otherwise the blue cup", [30]),
        ("the two red cups", [30, 100]),
    ],
)
def test_relations_nest_and_conditions_choose(text, found):
    answer = ask([TABLE, cup(30), cup(100, y=88), cup(170, "blue", 70)], text)
    assert (answer.outcome, lefts(answer)) == (Outcome.FOUND, found)


@pytest.mark.parametrize(
    ("text", "reply", "offers"),
    [
        ("the cup on the floor", "The cup is on the table, not on the floor. That one?", 1),
        ("the cup under the table", "The cup is on the table, not under the table. That one?", 1),
        ("the second cup", "I see only one cup.", 0),
        ("bring me three cups", "I see only one cup.", 0),
        ("the slippers under the table", "I see no slippers under the table.", 0),
        ("the lid of the jar", "I see no jar.", 0),
        ("if there is a dog, segment it, otherwise the cat", "I see no dog. I see no cat.", 0),
    ],
)
def test_a_correction_names_the_false_part(text, reply, offers):
    answer = ask([TABLE, cup(30)], text)
    assert (answer.outcome, answer.reply, answer.instances) == (Outcome.ABSENT, reply, [])
    assert len(answer.alternatives) == offers


def test_each_phrase_has_its_chance_and_its_box():
    reasons = ask([TABLE, cup(30, chance=0.8)], "the cup under the table").reasons
    assert [(each.words, each.chance > 0.5, each.bbox[0]) for each in reasons] == [
        ("the cup", True, 30),
        ("the table", True, 20),
        ("under the table", False, 30),
    ]


@pytest.mark.parametrize("text", ["Anna's cup", "bring me Anna's cup"])
def test_what_cannot_be_checked_is_named(text):
    assert ask([cup(30)], text).reply == 'Here is the cup. I cannot check "anna\'s".'


@pytest.mark.parametrize(
    ("text", "outcome", "reply", "count"),
    [
        ("how many cups are there?", Outcome.REPLY, "I see two cups.", 2),
        ("how many cups are on the table?", Outcome.REPLY, "I see one cup on the table.", 1),
        ("how many chairs are there?", Outcome.ABSENT, "I see no chairs.", 0),
        ("is there a blue cup?", Outcome.REPLY, "Yes, I see one blue cup.", 1),
        ("is there a kettle?", Outcome.ABSENT, "No. I see no kettle.", 0),
        ("where is the red cup?", Outcome.REPLY, "The red cup is on the table.", 1),
        ("what colour is the right cup?", Outcome.REPLY, "The cup is blue.", 1),
        ("what colour is the kettle?", Outcome.ABSENT, "I see no kettle.", 0),
        ("is the red cup on the table?", Outcome.REPLY, "Yes.", 1),
        ("is the blue cup on the table?", Outcome.REPLY, "No.", 1),
        ("what is on the table?", Outcome.REPLY, "I see a cup on the table.", 1),
        ("what do you see?", Outcome.REPLY, "I see a table and two cups.", 3),
    ],
)
def test_a_question_rests_on_the_things_that_it_concerns(text, outcome, reply, count):
    answer = ask([TABLE, cup(30), cup(170, "blue")], text)
    assert (answer.outcome, answer.reply, len(answer.instances)) == (outcome, reply, count)


def test_a_count_says_when_it_left_out_a_doubtful_thing():
    answer = ask([cup(30), cup(70), cup(110, chance=0.35)], "how many cups are there?")
    assert (answer.reply, lefts(answer)) == ("I see two cups, and perhaps more.", [30, 70])


WORDS = "cup box the one other of on in behind left top middle first two red not and with it 's"


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=7))
def test_any_description_is_answered(words):
    request = parse(Query("cup " + " ".join(words), bare=True))
    layout = Layout([cup(30), cup(70, "blue"), ("red", "box", 20, 60, 100, 40, 0.9)])
    assert Answerer(Evaluator(layout, Thresholds())).request(request).reply


@pytest.mark.parametrize(
    ("text", "outcome"), [("the cup", Outcome.ABSENT), ("the cup on the box", Outcome.FOUND)]
)
def test_a_thing_too_small_to_see_is_looked_for_on_its_anchor(text, outcome):
    class NearSighted(Layout):
        def find(self, words, every=False):
            found = super().find(words, every)
            return Found(0.1, found.shares) if words.noun == "cup" else found

        def find_within(self, words, box):
            assert box[1] < 50 and box[3] == 90
            return super().find(words)

    finder = NearSighted([cup(50), ("blue", "box", 35, 60, 50, 30, 0.95)])
    assert Answerer(Evaluator(finder, Thresholds())).request(parse(text)).outcome is outcome
