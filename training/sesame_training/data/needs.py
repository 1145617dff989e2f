"""A list of needs, descriptions and parts, each with the things that would answer it."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from pathlib import Path

from sesame_ros.data.class_names import spoken_names
from sesame_ros.errors import DataError
from sesame_ros.runtime import settings

SHIPPED = Path(__file__).parents[1] / "recipes" / "needs.yml"
_TEST_SHARE, _DEV_SHARE = 0.2, 0.1


@dataclass(frozen=True)
class Need:
    text: str
    kind: str
    things: tuple[str, ...]  # the best first

    @property
    def split(self) -> str:
        """By its words alone, so that no seed, photo or other entry moves it into training."""
        lot = random.Random(self.text).random()
        return "test" if lot < _TEST_SHARE else "dev" if lot < _TEST_SHARE + _DEV_SHARE else "train"


@dataclass
class _Sections:
    """Each maps things, separated by commas, to texts."""

    needs: dict[str, list[str] | str] = field(default_factory=dict)
    descriptions: dict[str, list[str] | str] = field(default_factory=dict)
    parts: dict[str, list[str] | str] = field(default_factory=dict)


def read_needs(path: Path) -> list[Need]:
    needs: dict[str, Need] = {}
    sections = settings.build(_Sections, settings.read_yaml(path), str(path))
    for section, entries in vars(sections).items():
        for listed, texts in entries.items():
            things = tuple(filter(None, spoken_names(listed.split(",")).values()))
            for written in [texts] if isinstance(texts, str) else texts:
                text = " ".join(written.lower().split()).strip(".?! ")
                if not text or not things:
                    raise DataError(f"{path}: under {listed!r}, an entry lacks things or a text")
                if text in needs:
                    raise DataError(f"{path} has {text!r} twice: list all its things in one key")
                needs[text] = Need(text, section.removesuffix("s"), things)
    if not needs:
        raise DataError(f"{path} lists no need")
    return list(needs.values())
