from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pytest

from sesame_ros.errors import DataError
from sesame_ros.runtime.settings import build, require_positive


@dataclass
class Part:
    size: int
    mode: Literal["new_token", "all"] = "all"

    def __post_init__(self):
        require_positive(self, "size")


@dataclass
class Whole:
    parts: list[Part] = field(default_factory=list)
    rate: float = 1.0
    on: bool = False
    name: str = ""
    folder: Path | None = None


def test_text_becomes_each_fields_type():
    typed = {"parts": {"size": " 3 ", "mode": "New-Token"}, "rate": "3e-4", "on": "Yes"}
    built = build(Whole, typed | {"name": "no", "folder": "a/b"}, "f")
    assert built == Whole([Part(3, "new_token")], 3e-4, True, "no", Path("a/b"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"parts": [{"sise": "1"}]}, "f: parts[0]: unknown key sise; did you mean size?"),
        ({"parts": [{}]}, "f: parts[0]: the key size is missing"),
        ({"parts": [{"size": "0"}]}, "f: parts[0]: size must be above 0, not 0"),
        ({"parts": [{"size": "1.5"}]}, "f: parts[0]: size should be a whole number, not '1.5'"),
        ({"parts": [{"mode": "al"}]}, "f: parts[0]: mode cannot be 'al'; did you mean all?"),
        ({"parts": "x"}, "f: parts[0] should hold keys and values, not 'x'"),
        ({"rate": "nan"}, "f: rate should be a number, not 'nan'"),
        ({"on": "maybe"}, "f: on should be true or false, not 'maybe'"),
        ({"name": ["a"]}, "f: name should be one value, not ['a']"),
    ],
)
def test_a_mistake_is_named_with_its_place(values, message):
    with pytest.raises(DataError) as raised:
        build(Whole, values, "f")
    assert str(raised.value) == message
