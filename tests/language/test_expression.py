import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.language.clauses import (
    marking_of,
    opposite_of,
    split_denial,
    split_part,
    split_relations,
)
from sesame_ros.language.expression import Expression
from sesame_ros.language.vocabulary import Vocabulary, key_of, shipped

parse = Expression.parse
WORDS = (
    "the a mug red not that is of s and on left next to with no without handle picture orange one "
    "cutting board non top man glasses side"
).split()


@pytest.mark.parametrize(
    ("text", "thing", "colours"),
    [
        ("the picture frame", "picture frame", []),
        ("the picture on the wall", "picture", []),
        ("man in the picture", "man", []),
        ("the red cutting board", "cutting board", ["red"]),
        ("the old red soup can", "soup can", ["red"]),
        ("the box of crackers", "box of crackers", []),
        ("the orange", "orange", []),
        ("the orange one", "", ["orange"]),
        ("the orange juice carton", "orange juice carton", []),
        ("the side table", "side table", []),
        ("the black and white cat", "cat", ["black", "white"]),
        ("woman yellow jacket", "woman", []),
        ("a car parked behind a bus", "car", []),
    ],
)
def test_the_noun_is_told_from_what_describes_it(text, thing, colours):
    expression = parse(text)
    assert expression.thing == thing
    assert [expression.words[index] for index in expression.colours] == colours


def test_some_plural_words_name_one_thing():
    assert not any(parse(f"the {each}").is_plural for each in ("jeans", "glasses", "pliers"))
    assert all(parse(f"the {each}").is_plural for each in ("cans of soup", "wine glasses", "men"))


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("the mug that is not white", "the mug", "white mug"),
        ("the mug that isn't white", "the mug", "white mug"),
        ("the non-white mug", "the mug", "white mug"),
        ("the mug, not the left one", "the mug", "the left mug"),
        ("the bottle without a cap", "the bottle", "bottle with a cap"),
        ("the cup not on the table", "the cup", "cup on the table"),
        ("the notebook", "the notebook", ""),
        ("the mug that is neither red nor white", "the mug", "red mug, white mug"),
    ],
)
def test_a_denial_becomes_what_to_rule_out(text, wanted, unwanted):
    kept, ruled_out = split_denial(parse(text))
    assert (str(kept), ", ".join(map(str, ruled_out))) == (wanted, unwanted)


def test_a_part_is_told_from_contents_and_belongings():
    for text in ("the handle of the drill", "the drill's handle", "the drill handle"):
        assert split_part(parse(text)) == ("handle", parse("the drill"))
    for text in ("the can of soup", "the bag of the frozen peas", "the girl's cup"):
        assert split_part(parse(text)) is None


@pytest.mark.parametrize(
    ("text", "places", "anchors"),
    [
        ("the big mug left of the laptop", ["big"], [("left", "laptop")]),
        ("the mug on the left", ["left"], []),
        ("the mug on the table next to the lamp", [], [("on", "table"), ("near", "lamp")]),
        ("the cup closest to the camera", ["front"], []),
        ("the glass in the kitchen", [], []),
    ],
)
def test_a_place_in_the_frame_is_told_from_a_place_by_something(text, places, anchors):
    own, others = split_relations(parse(text))
    assert (own, [(each.relation, each.thing.thing) for each in others]) == (places, anchors)


@pytest.mark.parametrize(
    ("text", "marking"),
    [
        ("the carton with a cow on it", "cow"),
        ("the left bottle that has a green cap", "green cap"),
        ("the man standing in a red shirt", "red shirt"),
        ("the pen in the cup", ""),
        ("the mug by the box with a lid", ""),
    ],
)
def test_a_marking_is_the_subjects_own(text, marking):
    assert marking_of(parse(text)) == marking


def test_only_the_subjects_state_has_an_opposite():
    assert opposite_of(parse("the open box by the door")) == parse("the closed box by the door")
    assert opposite_of(parse("the box by the open door")) is None


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9))
def test_any_run_of_words_can_be_read(words):
    expression = Expression(tuple(words))
    assert set(expression.naming) <= set(expression.subject) <= set(range(len(words)))
    assert marking_of(expression) in str(expression)
    wanted, unwanted = split_denial(expression)
    assert len(wanted.words) < len(words) if unwanted else wanted == expression
    if part := split_part(expression):
        assert len(part[1].words) < len(words)  # so that looking for the owner ends
    assert all(anchor.thing.words for anchor in split_relations(expression)[1])


def test_ways_to_say_one_package_agree():
    assert key_of("tins of soup") == key_of("soup can") != key_of("soda can")


def test_a_name_competes_with_its_siblings_and_not_with_its_kin():
    vocabulary = shipped()

    def named(indices):
        return {vocabulary.names[index] for index in indices}

    can, soup = vocabulary.kin("can"), vocabulary.kin("soup can")
    assert {"can of soup", "spray can"} <= named(can.narrower)
    assert not {"trash can", "watering can"} & named(can.narrower)
    assert (soup.head, "can" in named(soup.broader)) == ("can", True)
    assert "can of tuna" not in named(soup.same + soup.narrower + soup.broader)
    assert "jar of mustard" in named(vocabulary.kin("mustard").narrower)
    assert vocabulary.kin("hot dog").head == ""


def test_a_users_names_cannot_break_the_vocabulary():
    vocabulary = Vocabulary("cup: mug").with_names(["Flux: capacitor, mk/2\n#x", "MUGS"])
    assert vocabulary.names == ["mug", "cup", "flux capacitor mk 2 x"]
