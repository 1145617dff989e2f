"""What decides the command tagger that a run produces."""

from __future__ import annotations

from dataclasses import dataclass

from sesame_ros.runtime.settings import require_positive


@dataclass
class CommandsRecipe:
    huric: str
    datasets: list[str]
    grammar: str  # beside the recipe, not under --data
    encoder: str  # a BERT with attention heads 32 wide, whose first layers are fine-tuned
    box_expressions: str = ""
    layers: int = 4
    sentences: int = 180000
    learning_rate: float = 4e-4
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "sentences", "layers", "learning_rate")
