"""Where a probability becomes a decision."""

from __future__ import annotations

from dataclasses import dataclass

from sesame_ros.answer import Outcome


@dataclass(frozen=True)
class Thresholds:
    absent_below: float = 0.3  # presence, from 0 to 0.5
    found_above: float = 0.7  # presence, from 0.5 to 1
    suggest_above: float = 0.5  # the presence that a suggestion needs in its own right

    def __post_init__(self) -> None:
        if not 0 <= self.absent_below <= 0.5 <= self.found_above <= 1:
            raise ValueError("thresholds need 0 <= absent_below <= 0.5 <= found_above <= 1")

    def outcome(self, presence: float) -> Outcome:
        if presence >= self.found_above:
            return Outcome.FOUND
        return Outcome.ABSENT if presence < self.absent_below else Outcome.UNCERTAIN
