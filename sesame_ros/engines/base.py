"""What every engine shares: observe a frame, then ask about it."""

from __future__ import annotations

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import torch

from sesame_ros.answer import Answer, Outcome, Query
from sesame_ros.engines.asking import AskingFinder
from sesame_ros.engines.parts import IndexedParts
from sesame_ros.engines.scene import LastScene, Scene
from sesame_ros.engines.upright import upright
from sesame_ros.errors import ErrorCode, SesameError, as_sesame_error
from sesame_ros.language.parser import parse, whole_phrase
from sesame_ros.language.request import Request
from sesame_ros.language.tags import Act
from sesame_ros.language.text import MAX_CHARACTERS, check_text
from sesame_ros.options import Options
from sesame_ros.reasoning.answers import Answerer, needs_no_look
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.reasoning.needs import answer_need
from sesame_ros.reasoning.questions import answer_question
from sesame_ros.reasoning.things import Finder
from sesame_ros.reasoning.thresholds import Thresholds
from sesame_ros.runtime.device import Runtime, release_memory
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.depth import Depth
from sesame_ros.vision.geometry import locate
from sesame_ros.vision.images import MAX_MEGAPIXELS, check_frame

log = logging.getLogger(__name__)
_BLANK_RANGE = 8  # of 255


class Engine(ABC):
    """One thread at a time may use an engine."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        self.name, self.runtime = name, runtime
        self.thresholds = Thresholds()
        self.max_characters, self.max_megapixels = MAX_CHARACTERS, MAX_MEGAPIXELS
        self.last_scene = LastScene()

    def observe(
        self, image: np.ndarray, depth: Depth | None = None, last: LastScene | None = None
    ) -> Scene:
        """Take a frame to ask about: (height, width, 3) uint8 RGB, with row 0 at the top.

        It costs little: each encoder runs when a query first needs it, and the scene keeps the
        result for later queries. Raises SesameError with BAD_IMAGE for any other array, or one over
        the limits in `vision.images`.

        A frame that differs from the last scene only by noise shares its results. That scene is
        kept in `last_scene`; with several cameras, give each a `last` of its own.

        With `depth`, each instance gets a `box3d`, and words such as "nearest" are settled in 3D.
        """
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise SesameError(
                f"an image must be height x width x 3 uint8 RGB, not {image.shape} {image.dtype}",
                ErrorCode.BAD_IMAGE,
            )
        check_frame(image.shape[1], image.shape[0], self.max_megapixels)
        image = image.copy()  # features outlive this frame, and a camera reuses its buffers
        return Scene(image, (last or self.last_scene).features_for(image), depth)

    def ask(self, scene: Scene, query: Query | str, progress: Progress | None = None) -> Answer:
        """Answer a command, a referring expression or a question about the scene.

        Masks are (height, width) bool, the size of the frame, and `Instance.bbox` is x, y, width,
        height in pixels from the top left. "Left" is the image's left. `progress` hears each stage
        and can cancel. Never raises: a failure is an ERROR answer, and the engine stays usable.
        """
        asked, listener = Query(query) if isinstance(query, str) else query, progress or Progress()

        def work(seen: Scene) -> Answer:
            evaluator = Evaluator(self.finder(seen, asked, listener), self.thresholds)
            return self.obey(seen, asked, self.parse(asked), evaluator, listener)

        return self.guarded(scene, asked, work)

    def guarded(self, scene: Scene, query: Query, work: Callable[[Scene], Answer]) -> Answer:
        """Around every answer: the checks, an upright picture, 3D, and errors as answers."""
        start, (seen, back) = time.monotonic(), upright(scene)
        try:
            check_text(query.text, self.max_characters)
            with torch.inference_mode():
                answer = work(seen)
            for each in filter(None, [answer, answer.destination] if seen.depth else []):
                assert seen.depth
                locate(each, seen.depth.metres, seen.depth.camera, seen.depth.up)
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
        answer.sign(query, self.name, seen.image, time.monotonic() - start)
        return back.answer(answer)

    def parse(self, query: Query) -> Request:
        request = parse(query, self.taught_names())
        asks_nothing = not request.expression and request.act < Act.IS_THERE
        return whole_phrase(request.text) if query.raw and asks_nothing else request

    def obey(
        self, scene: Scene, query: Query, request: Request, evaluator: Evaluator, progress: Progress
    ) -> Answer:
        """The same for every model. What the evaluator cannot answer goes to the model whole."""
        if query.raw:
            return self._answer(scene, query, request, progress)
        if reply := needs_no_look(request):
            return reply
        answerer = Answerer(evaluator)
        if request.act is Act.FIND or (request.wants_mask and request.expression):
            return answerer.request(request)
        if request.act is Act.NEED:
            if (names := self.what_serves(request.need, progress, scene)) is None:
                return answerer.request(whole_phrase(request.need))
            return answer_need(request.need, names, answerer)
        if answer := answer_question(request, answerer):
            return answer
        answer = self._answer(scene, query, request, progress)
        if answer.outcome is Outcome.ABSENT and not request.wants_mask:  # "no" answers it
            return Answer(Outcome.REPLY, reply=answer.reply, warnings=answer.warnings)
        return answer

    def finder(self, scene: Scene, query: Query, progress: Progress) -> Finder:
        """What the evaluator finds things with. By default, `_answer` is asked for each phrase."""

        def ask(phrase: str) -> Answer:
            bare = replace(query, text=phrase, bare=True)
            return self._answer(scene, bare, whole_phrase(phrase), progress)

        return AskingFinder(scene, ask)

    def what_serves(
        self, need: str, progress: Progress, scene: Scene | None = None
    ) -> list[str] | None:
        """Names of things, best first. None if the model is to be asked for the need itself."""
        return None

    def taught_names(self) -> Collection[str]:
        return ()

    def look_ahead(self, scene: Scene, progress: Progress | None = None) -> None:
        """Run the frame's encoders now, so that the next query does not wait for them."""
        with torch.inference_mode():
            self._encode(upright(scene)[0], progress or Progress())

    def warm_up(self) -> None:
        """Pay the first-use costs, and fail now if the model cannot run at all."""
        scene = self.observe(np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype="u1"))
        self.last_scene.forget()
        self.look_ahead(scene)
        if (answer := self.ask(scene, "the red cup")).outcome is Outcome.ERROR:
            raise SesameError(answer.error_msg, answer.error_code)

    def tune(self, options: Options) -> None:
        """Apply the options that take effect after loading. An override calls this too."""
        if options.objects:
            raise SesameError(f"the model {self.name} cannot use taught objects: use small")
        if options.backend == "onnxruntime":
            raise SesameError(f"the model {self.name} cannot run under ONNX Runtime: use small")

    def indexed_parts(self) -> IndexedParts | None:
        """For the memory. With none, it asks the engine about each view in turn."""
        return None

    def encoders(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        """Each network that looks at a frame, as a call that `sesame bench` can time."""
        return {}

    def forget_phrases(self) -> None:
        """Drop what was cached from earlier texts and frames, so that a benchmark pays for each."""
        self.last_scene.forget()

    @abstractmethod
    def _encode(self, scene: Scene, progress: Progress) -> None: ...

    @abstractmethod
    def _answer(self, scene: Scene, query: Query, request: Request, progress: Progress) -> Answer:
        """Look for `request.expression` if its act is FIND, and else answer `request.text`."""


def _is_blank(image: np.ndarray) -> bool:
    return bool(np.ptp(image[::4, ::4], axis=(0, 1)).max() < _BLANK_RANGE)
