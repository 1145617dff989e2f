import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.language.expression import Expression
from sesame_ros.language.text import plural_of, singular_of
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
    ("text", "marking"),
    [
        ("the carton with a cow on it", "cow"),
        ("the left bottle that has a green cap", "green cap"),
        ("the man standing in a red shirt", "red shirt"),
        ("the pen in the cup", ""),
    ],
)
def test_what_a_thing_bears(text, marking):
    assert str(parse(text).borne or "") == marking


@pytest.mark.parametrize(
    "noun", ["mug", "box", "battery", "cookie", "knife", "can of soup", "wine glass"]
)
def test_a_plural_goes_back_to_its_singular(noun):
    assert singular_of(plural_of(noun)) == noun != plural_of(noun)


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=9))
def test_any_run_of_words_can_be_read(words):
    expression = Expression(tuple(words))
    assert set(expression.naming) <= set(expression.subject) <= set(range(len(words)))
    assert str(expression.borne or "") in str(expression)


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
