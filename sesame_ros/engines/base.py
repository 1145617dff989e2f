"""What every engine shares: observe a frame, then ask about it."""

from __future__ import annotations

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.engines.thresholds import Thresholds
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.language.command import MAX_CHARACTERS, Command, check_text, understand
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime, release_memory
from sesame_ros.runtime.progress import Progress

log = logging.getLogger(__name__)
Feature = TypeVar("Feature")
_BLANK_RANGE = 8  # of 255


@dataclass
class Scene:
    """A frame, and whatever has been computed from it alone."""

    image: np.ndarray  # (height, width, 3) uint8 RGB
    features: dict[str, Any] = field(default_factory=dict)

    def once(self, name: str, compute: Callable[[], Feature]) -> Feature:
        if name not in self.features:
            self.features[name] = compute()
        return self.features[name]


class Engine(ABC):
    """One thread at a time may use an engine."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name, self.runtime = name, runtime
        self.thresholds = Thresholds()
        self.max_characters = MAX_CHARACTERS

    def observe(self, image: np.ndarray) -> Scene:
        """Costs nothing: each encoder runs when a query first needs it."""
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise SesameError(
                f"an image must be height x width x 3 uint8 RGB, not {image.shape} {image.dtype}",
                ErrorCode.BAD_IMAGE,
            )
        return Scene(np.ascontiguousarray(image))

    def ask(self, scene: Scene, query: Query | str, progress: Progress | None = None) -> Answer:
        """Never raises: a failure is an ERROR answer, and the engine stays usable."""
        query, start = Query(query) if isinstance(query, str) else query, time.monotonic()
        try:
            check_text(query.text, self.max_characters)
            with torch.inference_mode():
                answer = self._answer(scene, query, understand(query), progress or Progress())
        except Exception as error:
            if not isinstance(error, SesameError):
                log.exception("The model failed on %r", query.text)
            answer = Answer.failed(as_sesame_error(error), query)
        if answer.error_code is ErrorCode.OUT_OF_MEMORY:
            scene.features.clear()
            release_memory()
        if answer.outcome is Outcome.ABSENT and not query.raw and _is_blank(scene.image):
            answer.outcome, answer.reply = Outcome.UNCERTAIN, "I cannot see anything."
            answer.warnings.append("the frame is blank: is the camera covered, or the light off?")
        answer.id, answer.query, answer.model = query.id, query.text, self.name
        answer.image_height, answer.image_width = scene.image.shape[:2]
        answer.latency = time.monotonic() - start
        return answer

    def look_ahead(self, scene: Scene, progress: Progress | None = None) -> None:
        """Run the frame's encoders now, so that the next query does not wait for them."""
        with torch.inference_mode():
            self._encode(scene, progress or Progress())

    def warm_up(self) -> None:
        """Pay the first-use costs, and fail now if the model cannot run at all."""
        scene = self.observe(np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype="u1"))
        self.look_ahead(scene)
        if (answer := self.ask(scene, "the red cup")).outcome is Outcome.ERROR:
            raise SesameError(answer.error_msg, answer.error_code)

    def tune(self, options: Options) -> None:
        """Apply the options that take effect after loading. An override calls this too."""
        if options.objects:
            raise SesameError(f"the model {self.name} cannot use taught objects: use small")

    def encoders(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        """Each network that looks at a frame, as a call that `sesame bench` can time."""
        return {}

    def forget_phrases(self) -> None:  # noqa: B027
        """Drop what was cached from earlier texts, so that a benchmark pays for each."""

    @abstractmethod
    def _encode(self, scene: Scene, progress: Progress) -> None: ...

    @abstractmethod
    def _answer(
        self, scene: Scene, query: Query, command: Command, progress: Progress
    ) -> Answer: ...


def _is_blank(image: np.ndarray) -> bool:
    return bool(np.ptp(image[::4, ::4], axis=(0, 1)).max() < _BLANK_RANGE)
