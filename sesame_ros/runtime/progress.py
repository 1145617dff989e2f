"""How a caller follows, and stops, work that is under way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Progress:
    """`check` runs between stages and tokens, and stops the work by raising a SesameError."""

    on_stage: Callable[[str], None] = lambda stage: None
    check: Callable[[], None] = lambda: None

    def enter(self, stage: str) -> None:
        self.check()
        self.on_stage(stage)
