"""The paper's cascade: an untuned LMM sees and says, and a segmenting LMM draws the mask."""

from __future__ import annotations

import math

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines.base import Engine
from sesame_ros.engines.cropping import WholeFrame, centre_square
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame import MAX_SUGGESTIONS, SesameEngine, likeliest
from sesame_ros.engines.several import settle
from sesame_ros.engines.talker import Talker
from sesame_ros.language.replies import suggestions
from sesame_ros.language.request import Request
from sesame_ros.language.speech import with_article
from sesame_ros.language.tags import Act
from sesame_ros.options import Options
from sesame_ros.runtime.progress import Progress

_QUESTION = (
    "Decide whether the picture shows what I ask for, and open your reply with Yes or No. "
    'Asked for a kettle that is there, you would reply "Yes, I see a kettle." '
    "Asked for a blue towel when the only towel is green, you would reply "
    '"No, I see no blue towel. Did you mean the green towel?" Now I ask for: {thing}'
)


class ChainEngine(Engine):
    def __init__(self, name: str, talker: Talker, segmenter: SesameEngine) -> None:
        super().__init__(name, segmenter.runtime)
        self.talker, self.segmenter = talker, segmenter

    def tune(self, options: Options) -> None:
        self.segmenter.tune(options)

    def _encode(self, scene: Scene, progress: Progress) -> None:
        self.talker.prefix(scene, progress)
        self.segmenter.look_ahead(scene, progress)

    def _answer(self, scene: Scene, query: Query, request: Request, progress: Progress) -> Answer:
        if query.raw or request.act is not Act.FIND:
            text = query.text if query.raw else request.text
            return Answer(Outcome.REPLY, reply=self.talker.say(scene, text, progress))
        return self._find(scene, request.expression, progress)

    def _find(self, scene: Scene, thing: str, progress: Progress) -> Answer:
        presence = self._presence(scene, thing, progress)
        answer = Answer(self.thresholds.outcome(presence), presence, expression=thing)
        if answer.outcome is not Outcome.ABSENT:
            answer.instances = self._segment(scene, thing, presence, progress)
            settle(answer)
        if presence < 0.5:
            denial = self.talker.say(scene, _QUESTION.format(thing=thing), progress)
            for phrase in map(with_article, suggestions(denial, thing)[:MAX_SUGGESTIONS]):
                chance = self._presence(scene, phrase, progress)
                if not answer.alternatives and chance >= self.thresholds.suggest_above:
                    answer.alternatives = self._segment(scene, phrase, chance, progress)[:1]
        elif not answer.instances:
            answer.outcome = Outcome.UNCERTAIN
            answer.warnings.append("the first model sees it, but the second drew no mask")
        return answer

    def _presence(self, scene: Scene, thing: str, progress: Progress) -> float:
        self.talker.prefix(scene, progress)
        progress.enter("see")
        logit = self.talker.yes_logit(scene, _QUESTION.format(thing=thing), progress)
        return (1 + math.tanh(logit / 2)) / 2

    def _segment(
        self, scene: Scene, thing: str, score: float, progress: Progress
    ) -> list[Instance]:
        """The segmenter always draws something, so it must be shown the part that has the thing."""
        if self.segmenter.misses_the_sides(scene):
            centre = scene.once("centre", lambda: Scene(centre_square(scene.image)))
            if self._presence(centre, thing, progress) < 0.5:
                scene = WholeFrame.of(scene)
        reply = likeliest(self.segmenter.look_for(scene, [thing], progress)[0], with_seg=True)
        return self.segmenter.instances(scene, thing, reply, score, progress)
