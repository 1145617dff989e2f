import pytest

from sesame_ros.language.prompts import WORDINGS, fill
from sesame_ros.language.replies import is_denial, suggestions

CORRECTIONS = [form for wording in WORDINGS.values() for form in wording.corrections] + [
    "There's no {asked} here. Perhaps you meant {instead}?",
    "I could not spot {asked}; however, {instead} is visible.",
    "Sorry, the picture lacks {asked}. Would {instead} do instead?",
    "{asked} isn't present, though I can segment {instead} if you like.",
    'No. I see "{instead}" rather than that.',
    "I found no {asked}, though the photo plainly offers {instead}.",
    "That is missing. Have a look at {instead}.",
    "I do see {instead}, but no {asked}.",
]
DENIALS = [form for wording in WORDINGS.values() for form in wording.denials] + [
    "Unfortunately there is no {asked} in this picture.",
    "I'm sorry, but I can't find {asked}. Let me know if you need anything else.",
    "Having gone over every corner, I find no {asked}.",
]


@pytest.mark.parametrize("form", CORRECTIONS)
@pytest.mark.parametrize("instead", ["white mug", "man in the blue hat on the left"])
def test_the_suggestion_is_pulled_out_of_a_denial(form, instead):
    reply = fill(form, "the red mug", f"the {instead}")
    assert is_denial(reply)
    assert suggestions(reply, "the red mug")[0] == instead


@pytest.mark.parametrize("form", DENIALS)
def test_a_plain_denial_suggests_nothing(form):
    reply = fill(form, "the red mug")
    assert is_denial(reply) and not suggestions(reply, "the red mug")


def test_a_confirmation_with_a_negative_word_is_no_denial():
    assert not is_denial("Yes, the man with no hat is here: [SEG].")
