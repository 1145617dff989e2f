"""SESAME as an engine: one model sees, says and segments."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from sesame_ros.answer import Answer, Instance, Outcome, Query
from sesame_ros.engines import several
from sesame_ros.engines.base import Engine
from sesame_ros.engines.cropping import WholeFrame, denies, padded_to_square, reconcile
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.sesame_needs import weigh_need
from sesame_ros.errors import SesameError
from sesame_ros.language.expression import Expression
from sesame_ros.language.prompts import WORDINGS, fill
from sesame_ros.language.replies import is_denial, suggestions
from sesame_ros.language.request import Request
from sesame_ros.language.speech import with_article
from sesame_ros.language.tags import Act
from sesame_ros.models.lmm.generation import FORK_HORIZON, Generator, Prefix, Reply
from sesame_ros.models.lmm.model import SEG
from sesame_ros.models.sam.model import Sam
from sesame_ros.models.sam.tensorrt import accelerate, prepare
from sesame_ros.models.sam2.drawer import is_sam2
from sesame_ros.models.sesame import trained
from sesame_ros.models.sesame.choice import ChoiceProjection, Objects
from sesame_ros.models.sesame.chooser import Candidates
from sesame_ros.models.sesame.cues import read_cues
from sesame_ros.models.sesame.model import Sesame
from sesame_ros.models.sesame.naming import name_what_serves
from sesame_ros.models.sesame.release import is_release, load_release
from sesame_ros.options import Options
from sesame_ros.reasoning.answers import Answerer
from sesame_ros.reasoning.evaluator import Evaluator
from sesame_ros.runtime.device import Runtime, release_memory
from sesame_ros.runtime.hub import fetch
from sesame_ros.runtime.progress import Progress
from sesame_ros.runtime.quantize import BITS

FORKS = 3
MAX_FIND_TOKENS = 64
MAX_SUGGESTIONS = 2
MAX_INSTANCES = 8
# How likely another object must be, as a share of the likeliest, to count as an instance.
_RIVAL, _ONE_OF_MANY = 0.7, 0.25
_SUREST = 0.98  # forks below a few percent are not followed, so no more can be known
_JUST_BELOW_HALF = 0.499


@dataclass
class Manner:
    """How a model is spoken to, and how far its confidence can be trusted."""

    wording: str = "full"
    max_tokens: int = 512
    presence_scale: float = 1.0
    presence_shift: float = 0.0
    # The tokens within which it commits to yes or no. With more than it needs, a bare "No." is
    # likelier than any one correction, and no correction is offered.
    horizon: int = FORK_HORIZON
    names_needs: bool = False  # it was taught to say what would serve a need


def seg_log_odds(replies: list[Reply]) -> float:
    """How much likelier the model is to open a reply that holds [SEG] than one that does not."""
    share = sum(r.probability for r in replies if r.seg_states) / sum(
        r.probability for r in replies
    )
    share = min(max(share, 1 - _SUREST), _SUREST)
    return math.log(share / (1 - share))


class SesameEngine(Engine):
    def __init__(self, name: str, runtime: Runtime, model: Sesame, manner: Manner) -> None:
        super().__init__(name, runtime)
        self.model, self.manner, self.generator = model, manner, Generator(model.lmm)
        self._whole_frame = False
        self._no_view = Scene(np.full((64, 64, 3), 128, np.uint8))  # the LMM always reads a picture
        overlaps = runtime.device.type == "cuda" and isinstance(model.sam, Sam)
        self._stream = torch.cuda.Stream(runtime.device) if overlaps else None

    def tune(self, options: Options) -> None:
        super().tune(options)
        self._whole_frame = options.whole_frame
        if options.uses_tensorrt and isinstance(self.model.sam, Sam):
            accelerate(self.model.sam)
        if options.compile:
            self.generator.compile()

    def encoders(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        networks: dict[str, Callable[[], object]] = {
            "tower": lambda: self.model.lmm.image_prompt(image),
            "sam": lambda: self.model.sam.encode(image),
        }
        if isinstance(projection := self.model.projection, ChoiceProjection):
            networks["detector"] = lambda: projection.candidates(image)
        return networks

    def _encode(self, scene: Scene, progress: Progress) -> None:
        self.prefix(scene, progress)
        self._sam_image(scene, progress)
        if isinstance(self.model.projection, ChoiceProjection):
            _candidates(scene, self.model.projection)

    def prefix(self, scene: Scene, progress: Progress) -> Prefix:
        def compute() -> Prefix:
            progress.enter("encode")
            if self._stream:  # token steps leave a GPU mostly idle, so SAM's encoder runs for free
                with torch.cuda.stream(self._stream):
                    self._sam_image(scene, Progress())
            is_whole = self._whole_frame or isinstance(scene, WholeFrame)
            pads = is_whole and self.model.lmm.crops
            image = padded_to_square(scene.image) if pads else scene.image
            return self.generator.prefix(self.model.lmm.image_prompt(image))

        return scene.once("prefix", compute)

    def misses_the_sides(self, scene: Scene) -> bool:
        height, width = scene.image.shape[:2]
        return self.model.lmm.crops and not self._whole_frame and height != width

    def _sam_image(self, scene: Scene, progress: Progress) -> Any:
        progress.check()
        return scene.once("sam", lambda: self.model.sam.encode(scene.image))

    def masks(self, scene: Scene, reply: Reply, progress: Progress) -> list[np.ndarray]:
        """One for each [SEG], leaving out the empty ones."""
        if not reply.seg_states:
            return []
        image = self._ready_to_draw(scene, progress)
        if isinstance(self.model.projection, ChoiceProjection):
            chosen = self._choose(scene, reply, 1.0, progress)
            masks = [self.model.sam.draw(image, objects[0][0]) for objects in chosen]
        else:
            states = self.prefix(scene, progress).image_states
            masks = self.model.masks(torch.stack(reply.seg_states), states, image)
        return [mask for mask in masks if mask.any()]

    def _ready_to_draw(self, scene: Scene, progress: Progress) -> Any:
        progress.enter("segment")
        image = self._sam_image(scene, progress)
        if self._stream:
            current = torch.cuda.current_stream(self.runtime.device)
            current.wait_stream(self._stream)
            image.features.record_stream(current)
        return image

    def _choose(
        self, scene: Scene, reply: Reply, least: float, progress: Progress
    ) -> Iterator[Objects]:
        """What each [SEG] may mean. The reply is read again, to watch where the LMM looks."""
        projection, prefix = self.model.projection, self.prefix(scene, progress)
        assert isinstance(projection, ChoiceProjection)
        candidates, wording = _candidates(scene, projection), WORDINGS[self.manner.wording]
        for index, id_ in enumerate(reply.ids):
            if id_ == self.model.lmm.seg_id:
                progress.check()
                exchange = reply.asked, reply.ids[:index]
                cues = read_cues(self.generator, prefix, [exchange], wording)
                yield projection.objects(cues, candidates, prefix.image_states, least)

    def instances(
        self, scene: Scene, thing: str, reply: Reply, presence: float, progress: Progress
    ) -> list[Instance]:
        """The object of `reply`, then, if it is surely there, the others that fit `thing` too."""
        is_sure = presence >= self.thresholds.found_above
        if is_sure and reply.seg_states and isinstance(self.model.projection, ChoiceProjection):
            image = self._ready_to_draw(scene, progress)
            least = _ONE_OF_MANY if Expression.parse(thing).is_plural else _RIVAL
            drawn = [
                Instance(thing, presence * share, self.model.sam.draw(image, box))
                for box, share in next(self._choose(scene, reply, least, progress))[:MAX_INSTANCES]
            ]
            found = several.distinct([instance for instance in drawn if instance.mask.any()])
        else:
            found = [Instance(thing, presence, mask) for mask in self.masks(scene, reply, progress)]
        if len(found) != 1 or not is_sure:
            return found
        return several.with_sides(found[0], self._sides(scene, thing, presence, progress))

    def _sides(
        self, scene: Scene, thing: str, presence: float, progress: Progress
    ) -> list[Instance]:
        """A [SEG] favours one of equals, so the model is asked for the one on each side."""
        phrases = several.sides_of(thing)
        return [
            Instance(thing, min(presence, chance), mask)
            for replies in (self.look_for(scene, phrases, progress) if phrases else [])
            if (chance := self.presence(replies)) >= self.thresholds.found_above
            for mask in self.masks(scene, likeliest(replies, with_seg=True), progress)
        ]

    def look_for(self, scene: Scene, things: list[str], progress: Progress) -> list[list[Reply]]:
        """For each thing, the likeliest ways to answer whether it is there."""
        template = WORDINGS[self.manner.wording].questions[0]
        return self.generator.generate(
            self.prefix(scene, progress),
            [self.model.lmm.question_ids(fill(template, thing)) for thing in things],
            min(self.manner.max_tokens, MAX_FIND_TOKENS),
            FORKS,
            stop_at_seg=True,
            check=progress.check,
            horizon=self.manner.horizon,
        )

    def presence(self, *evidence: list[Reply]) -> float:
        """From the replies to each of one or more questions about the same premise."""
        log_odds = sum(map(seg_log_odds, evidence))
        logit = self.manner.presence_scale * log_odds + self.manner.presence_shift
        return 1 / (1 + math.exp(-logit))

    def what_serves(
        self, need: str, progress: Progress, scene: Scene | None = None
    ) -> list[str] | None:
        if not self.manner.names_needs:
            return None
        prefix = self.prefix(scene or self._no_view, progress)
        return name_what_serves(self.generator, prefix, need, progress.check).sure

    def obey(
        self, scene: Scene, query: Query, request: Request, evaluator: Evaluator, progress: Progress
    ) -> Answer:
        if query.raw or request.act is not Act.NEED or not self.manner.names_needs:
            return super().obey(scene, query, request, evaluator, progress)
        view = WholeFrame.of(scene) if self.misses_the_sides(scene) else scene
        need, prefix = request.need, self.prefix(view, progress)
        progress.enter("see")
        names = name_what_serves(self.generator, prefix, need, progress.check)
        whole, *named = self.look_for(view, [need, *names.all], progress)
        presence = self.presence(whole, *sorted(named, key=seg_log_odds)[-1:])
        in_view = dict(zip(names.all, map(self.presence, named), strict=True))
        answer = weigh_need(need, presence, names, in_view, Answerer(evaluator))
        if answer.presence >= 0.5 and not answer.instances:
            masks = self.masks(view, likeliest(whole, with_seg=True), progress)
            answer.instances = [Instance(need, answer.presence, mask) for mask in masks]
        return answer

    def _answer(self, scene: Scene, query: Query, request: Request, progress: Progress) -> Answer:
        """It looks as it was trained to. But it never denies what it has not been shown."""
        if not self.misses_the_sides(scene):
            return self._look(scene, query, request, progress)
        whole = WholeFrame.of(scene)
        words = Expression.parse("" if query.raw else request.expression)
        needs_them_all = words.is_plural or any(role.is_place for role in words.roles)
        if needs_them_all or (request.act is not Act.FIND and not request.wants_mask):
            return self._look(whole, query, request, progress)
        if denies(answer := self._look(scene, query, request, progress)):
            return reconcile(answer, self._look(whole, query, request, progress))
        return answer

    def _look(self, scene: Scene, query: Query, request: Request, progress: Progress) -> Answer:
        self.prefix(scene, progress)
        progress.enter("see")
        if query.raw or request.act is not Act.FIND:
            return self._converse(scene, query, request, progress)
        thing = request.expression
        replies = self.look_for(scene, [thing], progress)[0]
        presence = self.presence(replies)
        outcome, found = self.thresholds.outcome(presence), []
        if outcome is not Outcome.ABSENT:
            pointing = likeliest(replies, with_seg=True)
            found = self.instances(scene, thing, pointing, presence, progress)
        if presence >= 0.5 and not found:
            outcome, presence = Outcome.ABSENT, min(1 - presence, _JUST_BELOW_HALF)
        answer = Answer(outcome, presence, expression=thing, instances=found)
        several.settle(answer)
        if presence < 0.5:
            denial = self.model.lmm.text(likeliest(replies, with_seg=False).ids)
            answer.alternatives = self._verified(scene, denial, thing, progress)
        return answer

    def _converse(self, scene: Scene, query: Query, request: Request, progress: Progress) -> Answer:
        """The text reaches the model whole, and its own greedy reply decides."""
        question = self.model.lmm.question_ids(query.text if query.raw else request.text)
        replies = self.generator.generate(
            self.prefix(scene, progress),
            [question],
            self.manner.max_tokens,
            0 if request.act is not Act.FIND and not query.raw else FORKS,
            check=progress.check,
            horizon=self.manner.horizon,
        )[0]
        text, presence = self.model.lmm.text(replies[0].ids), self.presence(replies)
        answer = Answer(Outcome.REPLY, reply=text, expression=request.expression)
        if not replies[0].finished:
            answer.warnings.append(f"the reply was cut off at {self.manner.max_tokens} tokens")
        if masks := self.masks(scene, replies[0], progress):
            answer.outcome, answer.presence = Outcome.FOUND, max(presence, 0.5)
            label = request.text if request.act is not Act.FIND else request.expression
            answer.instances = [Instance(label, answer.presence, mask) for mask in masks]
        elif replies[0].seg_states:
            answer.outcome, answer.presence = Outcome.ABSENT, min(1 - presence, _JUST_BELOW_HALF)
        elif request.wants_mask or (request.act is Act.FIND and is_denial(text)):
            answer.outcome, answer.presence = Outcome.ABSENT, min(presence, _JUST_BELOW_HALF)
            answer.alternatives = self._verified(scene, text, request.expression, progress)
        if not query.raw and answer.outcome is Outcome.ABSENT:
            # The model's own words may hold a suggestion that failed the check.
            offers = " or ".join(alternative.label for alternative in answer.alternatives)
            answer.reply = "I do not see that." + (f" Did you mean {offers}?" if offers else "")
        elif not query.raw:
            answer.reply = re.sub(rf":? ?{re.escape(SEG)} ?(?=\W|$)|{re.escape(SEG)}", "", text)
        return answer

    def _verified(
        self, scene: Scene, denial: str, asked: str, progress: Progress
    ) -> list[Instance]:
        """A suggestion is offered only if the model, asked for it in turn, finds it."""
        phrases = suggestions(denial, asked)[:MAX_SUGGESTIONS] if SEG not in denial else []
        if not phrases:
            return []
        progress.enter("say")
        for phrase, replies in zip(phrases, self.look_for(scene, phrases, progress), strict=True):
            if (presence := self.presence(replies)) >= self.thresholds.suggest_above:
                for mask in self.masks(scene, likeliest(replies, with_seg=True), progress):
                    return [Instance(with_article(phrase), presence, mask)]
        return []


def _candidates(scene: Scene, projection: ChoiceProjection) -> Candidates:
    return scene.once("candidates", lambda: projection.candidates(scene.image))


def likeliest(replies: list[Reply], with_seg: bool) -> Reply:
    """The likeliest reply of that sort, or failing that, of any."""
    return max(replies, key=lambda reply: (bool(reply.seg_states) == with_seg, reply.probability))


def load_sesame(name: str, checkpoint: str, options: Options, runtime: Runtime) -> SesameEngine:
    folder, bits = fetch(checkpoint), BITS[options.quantize]
    has_sam2 = has_towers = False
    if (folder / trained.MANIFEST).exists():
        base, manifest = trained.read_manifest(folder)
        load, manner, lmm = trained.load_trained, Manner(**manifest["manner"]), fetch(base.lmm)
        has_sam2 = not is_release(lmm) and is_sam2(base.sam)
        has_towers = has_sam2 or base.projection == "choice"
    elif is_release(folder):
        load, manner, lmm = load_release, Manner(), folder
    else:
        raise SesameError(
            f"{folder} is neither a training output (no {trained.MANIFEST}) nor a checkpoint "
            "in the release's format (no config.json with mm_hidden_size)"
        )
    if is_release(lmm) and runtime.device.type == "cpu" and options.precision == "auto":
        runtime = Runtime(runtime.device, torch.float32)  # the precision that it is verified in
    if options.uses_tensorrt and not has_sam2:  # a build takes gigabytes, so before the LMM
        sam = trained.load_base_sam(checkpoint, runtime)
        assert isinstance(sam, Sam)
        prepare(sam)
        del sam
        release_memory()
    backend = "tensorrt" if options.uses_tensorrt else options.backend
    placed = runtime.with_backend(backend, options.precision) if has_towers else runtime
    model = load(folder, placed, bits, options.tower)
    return SesameEngine(name, runtime, model, manner)
