"""From the evidence about one phrase to an Answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome
from sesame_ros.engines.several import combine
from sesame_ros.engines.spatial import narrowed
from sesame_ros.language.command import Command
from sesame_ros.language.expression import Expression
from sesame_ros.language.spatial import read_spatial
from sesame_ros.language.speech import spoken, without_article
from sesame_ros.memory.evidence import Hunt, Thing
from sesame_ros.memory.index import Index
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.objects.identities import Identities
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import locate, place
from sesame_ros.vision.relations import ranked, share_within

_MOST_OFFERS = 2  # objects to name, and names for each


class Search:
    """`keyframes` are indexed and oldest first. Their poses are in `frame`."""

    def __init__(
        self,
        index: Index,
        keyframes: Sequence[Keyframe],
        frame: str,
        landmarks: Identities,
        progress: Progress,
    ) -> None:
        self._index, self._keyframes, self._frame = index, keyframes, frame
        self._landmarks, self._progress = landmarks, progress
        self._thresholds = index.engine.thresholds

    def answer(self, command: Command) -> Answer:
        parts = [self.find(thing) for thing in (command.expression, *command.others)]
        if command.fallback and parts[-1].presence < 0.5:
            second = self.find(command.fallback)
            parts[-1] = second if second.presence >= 0.5 else parts[-1]
        return combine(parts) if command.others else parts[0]

    def find(self, phrase: str) -> Answer:
        """A ranking is over the whole room. Any other relation is judged within each view."""
        spatial = read_spatial(phrase)
        if not spatial or not spatial.ranking:
            return self._find(phrase)
        plain = self._find(spatial.thing)
        if plain.outcome not in (Outcome.FOUND, Outcome.AMBIGUOUS):
            return plain
        boxes = [it.placed.box for it in plain.instances if it.placed and it.placed.box]
        origin = self._keyframes[-1].pose[:3, 3]
        if spatial.anchor:
            anchor = self._find(spatial.anchor)
            placed = anchor.instances[0].placed if anchor.outcome is Outcome.FOUND else None
            if not (placed and placed.box):
                return self._find(phrase)
            chosen = ranked(spatial.ranking, boxes, placed.box, None) if boxes else []
        else:
            chosen = ranked(spatial.ranking, boxes, origin, np.eye(3)[2]) if boxes else []
        if len(boxes) < len(plain.instances):
            return plain
        answer = narrowed(plain, phrase, chosen)
        return replace(answer, reply=self._reply(answer))

    def _find(self, phrase: str) -> Answer:
        hunt = Hunt(self._index, self._keyframes, phrase, self._progress)
        hunt.run()
        things = sorted(hunt.things, key=lambda each: -each.presence)
        there = [each for each in things if not each.is_gone]
        # With no depth, a sighting cannot be told from the others, so it counts only alone.
        located = [each for each in there if each.place]
        there = located if located and located[0].presence >= 0.5 else there
        presence = there[0].presence if there else 0.0
        answer = Answer(self._thresholds.outcome(presence), presence, expression=phrase)
        if answer.outcome is Outcome.FOUND:
            shown = [each for each in there if each.presence >= self._thresholds.found_above]
            shown = [each for each in shown if each.place] or shown[:1]
        else:
            shown = there[:1] if answer.outcome is Outcome.UNCERTAIN else []
        answer.instances = self._instances(shown, phrase, answer)
        if shown and not answer.instances:
            answer.outcome = Outcome.UNCERTAIN
        elif len(answer.instances) > 1 and not Expression.parse(phrase).is_plural:
            answer.outcome = Outcome.AMBIGUOUS
        if hunt.is_cut_short:
            answer.warnings.append("there may be more: not every likely place was verified")
            if answer.outcome is Outcome.ABSENT:
                answer.outcome = Outcome.UNCERTAIN
        gone = self._instances([it for it in things if it.is_gone], phrase, answer, is_gone=True)
        answer.warnings += [f"gone: {_whereabouts(each)}" for each in gone]
        if gone and answer.outcome is Outcome.ABSENT:
            answer.reply = f"The {without_article(phrase)} is gone from where I last saw it."
            return answer
        if answer.outcome is Outcome.ABSENT:
            answer.alternatives = self._instead(hunt, phrase, answer)
        answer.reply = self._reply(answer)
        return answer

    def _instead(self, hunt: Hunt, phrase: str, answer: Answer) -> list[Instance]:
        """The engine's name for what came closest, if a search for that name finds it there."""
        self._progress.enter("say")
        quiet = Progress(check=self._progress.check)
        for denied in (each.seed for each in hunt.things[:_MOST_OFFERS]):
            keyframe = denied.keyframe
            offers = self._index.offers(keyframe, phrase, denied.candidate, quiet)
            for label in islice(offers, _MOST_OFFERS):
                thing = Hunt(self._index, self._keyframes, label, quiet).examine_at(denied)
                least = max(self._thresholds.suggest_above, self._thresholds.found_above)
                if thing and thing.presence >= least and not thing.is_gone:
                    return self._instances([thing], label, answer)
        return []

    def _instances(
        self, things: Sequence[Thing], phrase: str, answer: Answer, is_gone: bool = False
    ) -> list[Instance]:
        """Each in the last view that shows it, less those whose masks prove them another's part."""
        kept: dict[Thing, Instance] = {}
        for thing in things:
            self._progress.enter("segment")
            keyframe, depth = thing.latest.keyframe, thing.latest.keyframe.depth
            mask = self._index.mask(keyframe, phrase, thing.latest.candidate.box)
            if not mask.any():
                continue
            instance = Instance(phrase, thing.presence, mask)
            alone = Answer(Outcome.FOUND, instances=[instance], warnings=answer.warnings)
            locate(alone, depth.metres, depth.camera, depth.up)
            place(alone, self._frame, keyframe.pose, keyframe.stamp, keyframe.frame_id)
            assert instance.placed
            instance.placed.views = len(thing.agreeing)
            if not any(_coincide(instance, kept[it]) and not thing.is_beside(it) for it in kept):
                kept[thing] = instance
        self._landmarks.name(instances := list(kept.values()), is_gone)
        return instances

    def _reply(self, answer: Answer) -> str:
        thing, count = without_article(answer.expression), len(self._keyframes)
        views = f"{count} view{'s' * (count != 1)}"
        if answer.outcome is Outcome.FOUND:
            return f"I have seen the {thing}."
        if answer.outcome is Outcome.AMBIGUOUS:
            return spoken(answer).replace("I see", "I have seen", 1)
        if answer.outcome is Outcome.UNCERTAIN:
            return f"I am not sure that I have seen the {thing}."
        offers = "".join(f" Did you mean {each.label}?" for each in answer.alternatives)
        return f"I have seen no {thing} in {views}.{offers}"


def _coincide(*pair: Instance) -> bool:
    one, other = (each.placed.box if each.placed else None for each in pair)
    return bool(one and other and max(share_within(one, other), share_within(other, one)) > 0.5)


def _whereabouts(instance: Instance) -> str:
    assert instance.placed
    placed = instance.placed
    where = " at {:.2f}, {:.2f}, {:.2f}".format(*placed.box.centre) if placed.box else ""
    return (
        f"object {instance.id} was{where} in {placed.frame!r} at {placed.stamp / 1e9:.3f} s, "
        "and that place has since been seen empty"
    )
