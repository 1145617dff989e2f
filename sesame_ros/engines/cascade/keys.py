"""The keys of a cascade's preset."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from sesame_ros.runtime.settings import plain_key


@dataclass
class CascadeKeys:
    matcher: str = "small"
    detector: str = ""  # empty: the one that the matcher was trained with
    sam: str = "facebook/sam-vit-base"
    sam_size: int = 512
    lmm: str = ""
    blend: list[float] = field(default_factory=lambda: [1.0, 0.0, 0.0])
    # The parts, by their names in the registry.
    grounder: str = "trained"
    drawer: str = "sam"
    speaker: str = ""  # empty: lmm if that key is given, else none
    server_url: str = ""  # for the speaker served: up to /v1
    server_model: str = ""
    grounding_model: str = ""  # for the grounder stock, or a plugin
    grounding_threshold: float = 0.3  # its score that means a presence of one half
    backend: Literal["auto", "torch"] = "auto"  # what the option backend means by auto

    def __post_init__(self) -> None:
        if not 0 < self.grounding_threshold < 1:
            raise ValueError("grounding_threshold must be between 0 and 1")
        if plain_key(self.speaker) == "served" and not (self.server_url and self.server_model):
            raise ValueError("the speaker served needs server_url and server_model")
        if len(self.blend) != 3:
            raise ValueError("blend takes three numbers: for the matcher, the LMM, and a shift")

    @property
    def uses_matcher(self) -> bool:
        return self.grounder in ("trained", "matcher")
