"""What decides the command tagger that a run produces."""

from __future__ import annotations

from dataclasses import dataclass

from sesame_ros.runtime.settings import require_positive


@dataclass
class CommandsRecipe:
    huric: str
    datasets: list[str]
    grammar: str  # beside the recipe, not under --data
    word_vectors: str  # a BERT, of which only the table of word pieces is used
    box_expressions: str = ""
    sentences: int = 240000
    hidden: int = 96
    learning_rate: float = 4e-3
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "sentences", "hidden", "learning_rate")
