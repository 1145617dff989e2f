"""What text is taken at all."""

from __future__ import annotations

import unicodedata

from sesame_ros.errors import ErrorCode, SesameError

MAX_CHARACTERS = 2000


def check_text(text: str, max_characters: int = MAX_CHARACTERS) -> None:
    if len(text) > max_characters:
        raise SesameError(
            f"the query has {len(text)} characters, over the limit of {max_characters}",
            ErrorCode.BAD_QUERY,
        )
    if not any(character.isalnum() for character in text):
        raise SesameError("the query is empty: it holds no word", ErrorCode.BAD_QUERY)
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise SesameError("the query is not valid Unicode", ErrorCode.BAD_QUERY)
