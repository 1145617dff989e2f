"""All the memory's views as one Finder, so that ranks and relations hold over the whole room."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.errors import ErrorCode, SesameError
from sesame_ros.language.expression import Expression
from sesame_ros.language.referents import with_noun
from sesame_ros.language.request import Request
from sesame_ros.language.speech import Voice, without_article
from sesame_ros.language.tags import Act
from sesame_ros.memory.evidence import Hunt, Nominee
from sesame_ros.memory.index import Index
from sesame_ros.memory.keyframes import Keyframe
from sesame_ros.objects.identities import Identities
from sesame_ros.reasoning.answers import Answerer
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.reasoning.needs import answer_need
from sesame_ros.reasoning.questions import answer_question
from sesame_ros.reasoning.things import Finder, Found, Thing
from sesame_ros.runtime.progress import Progress
from sesame_ros.vision.geometry import locate, place
from sesame_ros.vision.relations import share_within

_MOST_OFFERS = 2  # objects to name, and names for each
_GUESSED_VIEWS, _MOST_NAMES, _MOST_NEIGHBOURS = 4, 12, 4  # each name costs a search


class _ByPhrase(Evaluator):
    """A hunt goes by the words alone, and always lists every object, so one serves all askers."""

    def find(self, words: Expression, every: bool = False) -> Found:
        return super().find(Expression.parse(str(words)), True)


class Search(Finder):
    """`keyframes` are indexed and oldest first. Their poses are in `frame`."""

    all_count = True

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
        self._thresholds, self.eye = index.engine.thresholds, keyframes[-1].pose
        self._warnings: list[str] = []
        self._views: dict[Thing, Keyframe] = {}
        self._last_denied: tuple[str, Hunt] | None = None
        self._evaluator = _ByPhrase(self, self._thresholds)
        self._guesses: list[str] | None = None

    def answer(self, request: Request) -> Answer:
        views = f"{len(self._keyframes)} view{'s' * (len(self._keyframes) != 1)}"
        voice = Voice(
            "have seen",
            "I have seen the {thing}.",
            f"I have seen no {{thing}} in {views}.",
            "I have seen {}.",
        )
        answerer = Answerer(self._evaluator, voice)
        answer, engine = None, self._index.engine
        if request.act is Act.FIND:
            answer = answerer.request(request)
        elif request.act is not Act.NEED:
            answer = answer_question(request, answerer)
        elif (names := engine.what_serves(request.need, self._progress)) is not None:
            answer = answer_need(request.need, names, answerer)
        if not answer:
            cause = f"a search finds things, and cannot answer {request.text!r}"
            raise SesameError(cause, ErrorCode.BAD_QUERY)
        answer.warnings += dict.fromkeys(self._warnings)
        return answer

    def find(self, words: Expression, every: bool = False) -> Found:
        return self._hunt(str(words))

    def names(self) -> Sequence[tuple[str, Thing]]:
        if self._guesses is None:
            self._guesses = self._guess()
        finds = {name: self._evaluator.find(with_noun((), name).looks) for name in self._guesses}
        return [(name, thing) for name, found in finds.items() for thing in found.shares]

    def _guess(self) -> list[str]:
        """Names for what touches the things found so far; with none, from all over the room."""
        engine, counts = self._index.engine, Counter[str]()
        spread = self._keyframes[:: -math.ceil(len(self._keyframes) / _GUESSED_VIEWS)]
        for keyframe in islice(dict.fromkeys(self._views.values()) or spread, _GUESSED_VIEWS):
            here = [thing for thing, view in self._views.items() if view is keyframe]
            finder = engine.finder(self._index.scene(keyframe), Query(""), self._progress)
            near = (
                name
                for name, guess in finder.names()
                if not here or any(0 < guess.share_in(it) < 0.8 for it in here)
            )
            counts.update(dict.fromkeys(near, 1))
        most = _MOST_NEIGHBOURS if self._views else _MOST_NAMES
        return [name for name, _ in counts.most_common(most)]

    def _hunt(self, phrase: str) -> Found:
        hunt = Hunt(self._index, self._keyframes, phrase, self._progress)
        hunt.run()
        objects = sorted(hunt.things, key=lambda each: -each.presence)
        there = [each for each in objects if not each.is_gone]
        # With no depth, a sighting cannot be told from the others, so it counts only alone.
        located = [each for each in there if each.place]
        there = located if located and located[0].presence >= 0.5 else there
        presence = there[0].presence if there else 0.0
        sure = [each for each in there if each.presence >= self._thresholds.found_above]
        shown = [each for each in sure if each.place] or there[:1]
        things = self._things(shown if presence >= self._thresholds.absent_below else [], phrase)
        found = Found(presence, {it: it.instance.score / presence for it in things})
        if hunt.is_cut_short:
            found.is_complete, warning = (
                False,
                "there may be more: not every likely place was verified",
            )
            found.doubt = warning if presence < self._thresholds.absent_below else ""
            self._warnings += [warning] * (not found.doubt)
        if gone := self._things([it for it in objects if it.is_gone], phrase, is_gone=True):
            self._warnings += [f"gone: {_whereabouts(each.instance)}" for each in gone]
            if not things:
                found.denial = f"The {without_article(phrase)} is gone from where I last saw it."
        self._last_denied = (phrase, hunt) if presence < 0.5 else self._last_denied
        return found

    def find_part(self, words: Expression, whole: Thing, whole_noun: str) -> Found:
        """In the last good view of the whole."""
        engine, keyframe = self._index.engine, self._views[whole]
        finder = engine.finder(self._index.scene(keyframe), Query(str(words)), self._progress)
        owner = Thing(whole.box, whole.size, whole.draw)
        found = finder.find_part(words, owner, whole_noun)
        parts = {it: share for it, share in found.shares.items() if it.share_in(owner) > 0.7}
        parts = {it: share for it, share in parts.items() if share >= 0.5 and not it.is_same(owner)}
        instances = [self._placed(str(words), found.presence, it.mask, keyframe) for it in parts]
        self._landmarks.name(instances)
        things = [self._remembered(each, keyframe) for each in instances]
        return Found(found.presence, dict(zip(things, parts.values(), strict=True)), found.doubt)

    def offers(self, denied: Expression) -> Iterable[tuple[str, Thing]]:
        """The engine's name for what came closest, if a search for that name finds it there."""
        if not self._last_denied:
            return
        self._progress.enter("say")
        (phrase, hunt), quiet = self._last_denied, Progress(check=self._progress.check)
        for seed in (each.seed for each in hunt.things[:_MOST_OFFERS]):
            labels = self._index.offers(seed.keyframe, phrase, seed.candidate, quiet)
            for label in islice(labels, _MOST_OFFERS):
                it = Hunt(self._index, self._keyframes, label, quiet).examine_at(seed)
                if it and it.presence >= self._thresholds.found_above and not it.is_gone:
                    yield from ((label, thing) for thing in self._things([it], label))

    def pixels(self, thing: Thing) -> np.ndarray:
        return self._views[thing].image

    def _placed(self, label: str, score: float, mask: np.ndarray, keyframe: Keyframe) -> Instance:
        instance, depth = Instance(label, score, mask), keyframe.depth
        alone = Answer(Outcome.FOUND, instances=[instance], warnings=self._warnings)
        locate(alone, depth.metres, depth.camera, depth.up)
        place(alone, self._frame, keyframe.pose, keyframe.stamp, keyframe.frame_id)
        return instance

    def _remembered(self, instance: Instance, keyframe: Keyframe) -> Thing:
        self._views[thing := Thing.of(instance)] = keyframe
        return thing

    def _things(
        self, objects: Sequence[Nominee], phrase: str, is_gone: bool = False
    ) -> list[Thing]:
        """Each in the last view that shows it, less those whose masks prove them another's part."""
        kept: dict[Nominee, Instance] = {}
        for each in objects:
            self._progress.enter("segment")
            keyframe = each.latest.keyframe
            if (mask := self._index.mask(keyframe, phrase, each.latest.candidate.box)).any():
                instance = self._placed(phrase, each.presence, mask, keyframe)
                assert instance.placed
                instance.placed.views = len(each.agreeing)
                if not any(_coincide(instance, kept[it]) and not each.is_beside(it) for it in kept):
                    kept[each] = instance
        self._landmarks.name(list(kept.values()), is_gone)
        return [self._remembered(instance, it.latest.keyframe) for it, instance in kept.items()]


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
