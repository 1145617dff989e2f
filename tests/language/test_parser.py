import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sesame_ros.answer import Query
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.parser import parse
from sesame_ros.language.tags import Act, Role
from sesame_ros.language.text import check_text, split_words
from trees import tree, wordings


@pytest.mark.parametrize(("text", "meant"), wordings())
def test_a_request_gives_its_tree(text, meant):
    assert tree(parse(text)) == meant


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("bring me the red mug on the left", "the red mug on the left"),
        ("Where's my laptop?", "the laptop"),
        ("Where\u2019s my laptop", "the laptop"),
        ("MUG", "mug"),
        ("Hey robot, could you please fetch the blue towel for me?", "the blue towel"),
        ("pick up the can next to the phone", "the can next to the phone"),
        ("Is there a banana in this image?", "a banana"),
        ("put the cup on the shelf", "the cup"),
        ("grab the sponge and bring it here", "the sponge"),
        ("hand cream", "hand cream"),
        ("hand me the cream", "the cream"),
        ("can of soda", "can of soda"),
        ("go to the kitchen and take the glass", "the glass"),
        ("open the cabinet and pick up the mug", "the mug"),
        ("robbie find my keys", "the keys"),
        ("if you can, bring me the mug", "the mug"),
        ("bring me the picture frame", "the picture frame"),
        ("don't forget my umbrella", "the umbrella"),
        ("bring the remote not the phone", "the remote"),
        ("the red, no, the blue mug", "the blue mug"),
        ("get me the red mug no the blue one", "the blue mug"),
        ("uh bring me the the uh red mug", "the red mug"),
        ("Turn around and walk to the sink, then pick up the dirty ladle.", "the dirty ladle"),
        ("my feet are freezing can you dig out my wool socks", "the wool socks"),
        ("  find\tthe\r\nkeys  ", "the keys"),
    ],
)
def test_a_command_gives_its_expression(text, expression):
    assert parse(text).expression == expression


@pytest.mark.parametrize(
    "text",
    [
        "man in red on left", "second from right", "the mug that is not white", "the jeans",
        "the handle of the drill", "salt and pepper shaker", "the black and white cat",
        "the picture frame", "the red cutting board", "woman holding an umbrella and a bag",
    ],
)  # fmt: skip
def test_a_referring_expression_passes_whole(text):
    assert parse(text).expression == parse(Query(text, bare=True)).expression == text


def test_a_question_about_a_mask_asks_for_none():
    assert not parse(Query("Is the man wearing a mask?")).wants_mask
    assert parse(Query("What can I drink from? Please output a segmentation mask.")).wants_mask


def test_a_taught_name_is_one_noun_whatever_its_words():
    request = parse("bring me Anna's left shoe", ["Anna's left shoe"])
    assert (tree(request), request.unchecked) == ("FIND anna s left shoe", ())


@pytest.mark.parametrize("text", ["bring me the", "the cup next to the", "the cup " * 50])
def test_words_that_do_not_parse_want_nothing(text):
    assert not parse(text).wanted


def test_a_bare_expression_keeps_words_that_look_like_a_command():
    assert parse(Query("Show dog on left", bare=True)).expression == "show dog on left"


@pytest.mark.parametrize("text", ["", " \n", "?!", "x" * 2001, "mug \ud800"])
def test_text_that_names_nothing_is_refused(text):
    with pytest.raises(SesameError) as raised:
        check_text(text)
    assert raised.value.code is ErrorCode.BAD_QUERY


WORDS = (
    "the a mug red not that is of 's and or on left next to with no without handle if put it one "
    "second between , from two otherwise what how many ("
).split()


@settings(max_examples=300)
@given(
    st.text(max_size=80) | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join), st.booleans()
)
def test_any_text_is_parsed_or_refused(text, bare):
    try:
        check_text(text)
        request = parse(Query(text, bare=bare))
    except SesameError as error:
        assert error.code is ErrorCode.BAD_QUERY
    else:
        assert request.text.isprintable()
        assert request.act is not Act.FIND or bool(request.wanted) != bool(request.unparsed)


@given(
    st.text("bdfgklmnprstvz", min_size=2, max_size=3),
    st.sampled_from(["get {} cup", "the cup {}", "the {} cup"]),
)
def test_an_unknown_word_beside_a_thing_is_never_dropped(letters, form):
    word = "o".join(letters) + "ix"
    request = parse(form.format(word))
    checked = [w.text for it in request.wanted for w in it.words if w.role is not Role.PLAIN]
    assert not request.wanted or word in " ".join([*checked, *request.unchecked])


@pytest.mark.parametrize(
    "mark", ["[Music]", "[BLANK_AUDIO]", "*sigh*", "<unk>", "\u266a la \u266a"]
)
def test_a_recognisers_mark_is_no_word(mark):
    assert split_words(f"{mark} Yes. {mark}") == ["yes"]


@given(st.sampled_from([str.upper, str.title, str.lower]), st.sampled_from([" ", "  ", "\t", "\n"]))
def test_case_and_spacing_do_not_matter(case, space):
    text = space + case("Bring me the red mug, please!").replace(" ", space)
    assert parse(Query(text)).expression == "the red mug"


@pytest.mark.parametrize("verb", ["Find", "fetch", "bring me", "locate", "get me"])
@pytest.mark.parametrize("thing", ["red box", "blue box", "mug", "cutting board"])
def test_a_command_needs_no_article(verb, thing):
    assert parse(Query(f"{verb} {thing}")).expression == thing


@pytest.mark.parametrize(
    ("said", "need"),
    [
        ("bring me something to stand on to reach the shelf, please", None),
        ("I'm hungry, bring me something to eat", "something to eat"),
        ("my soup has gone cold", None),
        ("find the animal that barks", "the animal that barks"),
        ("show me the fruit that monkeys like. thanks", "the fruit that monkeys like"),
    ],
)
def test_a_need_or_a_riddle_keeps_all_its_words(said, need):
    request = parse(said)
    assert request.act is Act.NEED
    assert request.need == (need or said.removeprefix("bring me ").removesuffix(", please"))


@pytest.mark.parametrize(
    "said", ["the fruit that is on the plate", "take the food to the table", "bring the tool to me"]
)
def test_what_a_picture_shows_of_a_wide_class_is_no_riddle(said):
    assert parse(said).act is Act.FIND
