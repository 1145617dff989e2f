"""A vision-language model on a server as a cascade's speaker. It never decides on a mask."""

from __future__ import annotations

from sesame_ros.engines.cascade.keys import CascadeKeys
from sesame_ros.engines.parts import Speaker
from sesame_ros.engines.scene import Scene
from sesame_ros.language.speech import CANNOT_TELL
from sesame_ros.models.needs.advisor import listed_names
from sesame_ros.options import Options
from sesame_ros.runtime.device import Runtime
from sesame_ros.runtime.endpoint import Endpoint
from sesame_ros.runtime.progress import Progress

_MOST_TOKENS = 96
_QUESTION = "{}\nAnswer in one sentence. If the picture does not show it, say that you cannot tell."
_NEED = (
    'Someone tells a robot: "{}". Which kinds of object would serve? Put those in this picture '
    "first. Answer with their names alone, separated by commas."
)


class ServedSpeaker(Speaker):
    def __init__(self, preset: CascadeKeys, options: Options, runtime: Runtime) -> None:
        self._endpoint = Endpoint(preset.server_url, preset.server_model, retries=0)

    def prefix(self, scene: Scene, progress: Progress) -> None:
        """No frame is sent until a query needs it."""

    def yes_logit(self, scene: Scene, question: str, progress: Progress) -> float:
        return 1.0 if self._ask(scene, question, progress).lower().startswith("yes") else -1.0

    def say(self, scene: Scene, question: str, progress: Progress) -> str:
        reply = self._ask(scene, _QUESTION.format(question), progress)
        return " ".join(reply.split()) or CANNOT_TELL

    def what_serves(self, scene: Scene, need: str, progress: Progress) -> list[str]:
        return listed_names(self._ask(scene, _NEED.format(need), progress))

    def _ask(self, scene: Scene, prompt: str, progress: Progress) -> str:
        progress.enter("say")
        reply = self._endpoint.ask(prompt, scene.image, progress.check, max_tokens=_MOST_TOKENS)
        return reply.strip()
