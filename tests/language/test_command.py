import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesame_ros.answer import Query
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.command import Kind, understand
from sesame_ros.language.expression import Expression
from sesame_ros.language.text import check_text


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
    command = understand(Query(text))
    assert (command.kind, command.expression) == (Kind.FIND, expression)


@pytest.mark.parametrize(
    "text",
    [
        "man in red on left", "second from right", "the mug that is not white", "the jeans",
        "the handle of the drill", "salt and pepper shaker", "the black and white cat",
        "the picture frame", "the red cutting board", "woman holding an umbrella and a bag",
    ],
)  # fmt: skip
def test_a_referring_expression_passes_whole(text):
    assert understand(Query(text)) == understand(Query(text, bare=True))


def test_the_things_are_told_from_each_other_and_from_where_they_go():
    put, both = map(
        understand, map(Query, ["put the cup next to the plate", "get a fork and a pan"])
    )
    assert (put.expression, put.destination, put.others) == ("the cup", "the plate", ())
    assert (both.expression, both.others) == ("a fork", ("a pan",))


@pytest.mark.parametrize("text", ["don't bring me the cup", "do not touch the knife", "yes"])
def test_some_words_ask_for_nothing(text):
    assert understand(Query(text)).kind in (Kind.REFUSAL, Kind.NOTHING)
    assert understand(Query(text, raw=True)).expression == text


def test_a_question_about_a_mask_asks_for_none():
    assert not understand(Query("Is the man wearing a mask?")).wants_mask
    assert understand(Query("What can I drink from? Please output a segmentation mask.")).wants_mask


@pytest.mark.parametrize("text", ["What is on the table?", "How many cups?", "Describe the room."])
def test_a_question_stays_whole(text):
    command = understand(Query(text))
    assert (command.kind, command.text) == (Kind.QUESTION, text)


def test_a_conditional_request_stays_whole_and_names_both_things():
    command = understand(Query(text := "If there is no red mug, segment the white mug."))
    assert (command.kind, command.text) == (Kind.CONDITIONAL, text)
    assert (command.expression, command.fallback) == ("red mug", "the white mug")


def test_a_bare_expression_keeps_words_that_look_like_a_command():
    assert understand(Query("Show dog on left", bare=True)).expression == "show dog on left"


@pytest.mark.parametrize("text", ["", " \n", "?!", "x" * 2001, "mug \ud800", "bring me the"])
def test_text_that_names_nothing_is_refused(text):
    with pytest.raises(SesameError) as raised:
        check_text(text)
        understand(Query(text))
    assert raised.value.code is ErrorCode.BAD_QUERY


@given(st.text(max_size=80))
def test_any_text_is_understood_or_refused(text):
    try:
        check_text(text)
        command = understand(Query(text))
    except SesameError as error:
        assert error.code is ErrorCode.BAD_QUERY
    else:
        assert command.text.isprintable()
        assert command.kind is not Kind.FIND or Expression.parse(command.expression).noun


@given(st.sampled_from([str.upper, str.title, str.lower]), st.sampled_from([" ", "  ", "\t", "\n"]))
def test_case_and_spacing_do_not_matter(case, space):
    text = space + case("Bring me the red mug, please!").replace(" ", space)
    assert understand(Query(text)).expression == "the red mug"


def test_an_expression_separates_what_from_where():
    expression = Expression.parse("the left red coffee mug by the sink")
    assert (expression.noun, expression.places) == ("coffee mug", ["left"])
    assert not expression.is_plural and Expression.parse("the soda cans").is_plural


@pytest.mark.parametrize("verb", ["Find", "fetch", "bring me", "locate", "get me"])
@pytest.mark.parametrize("thing", ["red box", "blue box", "mug", "cutting board"])
def test_a_command_needs_no_article(verb, thing):
    assert understand(Query(f"{verb} {thing}")).expression == thing
