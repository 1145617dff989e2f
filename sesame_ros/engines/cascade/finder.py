"""A matcher as the whole grounder, for trained folders of format 1, which have no namer.

It is kept as it was released, so that those folders give the scores that they always gave.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch.nn.functional import logsigmoid

from sesame_ros.engines.parts import Grounder, Match, Offer, Seen
from sesame_ros.engines.scene import Scene
from sesame_ros.engines.thresholds import Thresholds
from sesame_ros.language.expression import COLOUR_OF, COLOURS, DETERMINERS, Expression
from sesame_ros.models.matcher.evidence import MAX_WORDS, gather
from sesame_ros.models.matcher.model import Judgement, Matcher
from sesame_ros.models.matcher.untaught import NounJudge, caption, look_alike, noun_scores
from sesame_ros.models.regions.boxes import box_area, box_iou
from sesame_ros.models.regions.encoders import RegionEncoders, Regions
from sesame_ros.runtime.progress import Progress

MIN_INTENDED = 0.25
MIN_RELATED = 0.86  # closeness of two nouns, when nothing else ties the query to the object
MAX_CHECKS = 3
_SAME_CLASS = 0.92  # closeness of a noun to a detector's label, such as "mug" to "cup"
_RIVAL_FIT = 0.25
_TWIN_FIT = 0.15  # less will do for a region that looks like the best one
_RIVAL_CHOICE = 0.6  # of the best region's, when the words say where


@dataclass
class Finding:
    """Probabilities. Those by region follow the order of `regions`."""

    expression: Expression
    logit: float
    regions: list[int]
    boxes: torch.Tensor
    choice: torch.Tensor
    fit: torch.Tensor
    intended: torch.Tensor  # sums to less than 1: the rest is for "none of them"
    twins: torch.Tensor  # (regions, regions) bool: these two look like the same kind of thing

    @property
    def presence(self) -> float:
        return float(torch.tensor(self.logit).sigmoid())

    def matches(self) -> list[int]:
        """Indices of the best region, then of the other objects that fit about as well."""
        best, *others = self.choice.argsort(descending=True, stable=True).tolist()
        matches, area = [best], box_area(self.boxes).clamp(min=1e-6)
        overlap = box_iou(self.boxes, self.boxes)
        # Of the smaller box, so that a part or a group is not taken for a second object.
        shared = overlap * (area[:, None] + area) / (1 + overlap) / area[:, None].minimum(area)
        says_where = self.expression.places and not self.expression.is_plural
        for index in others:
            fits = self.fit[index] >= max(_RIVAL_FIT, 0.6 * float(self.fit[best]))
            fits |= self.twins[best, index] & (self.fit[index] > _TWIN_FIT)
            rivals = not says_where or self.choice[index] >= _RIVAL_CHOICE * self.choice[best]
            if fits and rivals and shared[index, matches].max() < 0.7:
                matches.append(index)
        return matches

    def fit_of(self, region: int) -> float:
        return float(self.fit[self.regions.index(region)]) if region in self.regions else 0.0


class Finder(Grounder):
    def __init__(self, encoders: RegionEncoders, matcher: Matcher) -> None:
        self.encoders, self.matcher = encoders, matcher
        matcher.lexicon.pin(encoders)

    def prepare(self, scene: Scene, progress: Progress) -> None:
        self.frame(scene, progress)

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        finding = self.find(scene, expression, progress)
        indices = finding.matches()
        shares = (finding.fit[indices] / finding.fit[indices[0]]).clamp(max=1).tolist()
        seen = Seen(finding.presence, list(map(Match, finding.boxes[indices].tolist(), shares)))
        noun = finding.expression.noun
        if len(expression.words) > MAX_WORDS:
            seen.doubt = f"only the first {MAX_WORDS} words of the expression were used"
        elif seen.presence < 0.5 and not self.knows(finding.expression):
            # Having seen one would show that it knows the word, and that the denial is of the rest.
            plain = self.find(scene, Expression.parse(noun), progress)
            if plain.presence < Thresholds().found_above:
                seen.doubt = f"{noun!r} was not found, but is not a trained class"
        return seen

    def offers(self, scene: Scene, denied: Expression, progress: Progress) -> Iterator[Offer]:
        if repair := correct(self, scene, self.find(scene, denied, progress), 0.5, progress):
            yield Offer(repair.phrase, self.frame(scene, progress).boxes[repair.region].tolist())

    def frame(self, scene: Scene, progress: Progress) -> Regions:
        def compute() -> Regions:
            progress.enter("encode")
            detections = self.encoders.detector(scene.image)
            progress.check()
            return Regions(detections, self.encoders.open_detector(scene.image))

        return scene.once("regions", compute)

    def find(self, scene: Scene, expression: Expression, progress: Progress) -> Finding:
        frame, expression = self.frame(scene, progress), self.matcher.lexicon.read(expression)
        untaught = None if self.knows(expression) else self.matcher.untaught
        asked = caption(expression.noun) if untaught else ""
        regions = self.encoders.candidates(frame, expression, asked)
        self.encoders.look_at(frame, scene.image, regions, progress.check)
        evidence = gather(self.encoders, self.matcher.lexicon, frame, expression, regions)
        judged = self.matcher(evidence)
        twins = torch.zeros(len(regions), len(regions), dtype=torch.bool)
        if untaught:
            judged = self._rejudge_noun(untaught, frame, expression, regions, judged)
            twins = look_alike(self.encoders, frame, expression.noun, evidence.boxes)
        return Finding(
            expression,
            float(judged.presence),
            regions,
            evidence.boxes,
            judged.choice.softmax(0),
            judged.fit.sigmoid(),
            judged.intended.softmax(0)[:-1],
            twins,
        )

    def _rejudge_noun(
        self,
        judge: NounJudge,
        frame: Regions,
        expression: Expression,
        regions: list[int],
        judged: Judgement,
    ) -> Judgement:
        """Where `judge` sees the noun, its view stands in for the matcher's view of that word.

        It never argues against: what it does not see may be a typo, or no noun at all.
        """
        noun = Expression.parse(expression.noun)
        evidence = gather(self.encoders, self.matcher.lexicon, frame, noun, regions)
        bare = self.matcher(evidence)
        fit = judge.fit(noun_scores(self.encoders, frame, expression.noun, evidence))
        if (is_there := judge.is_there(fit, bare.presence)) <= 0:
            return judged
        if tuple(word for word in expression.words if word not in DETERMINERS) == noun.words:
            bare = judged  # there are no other words whose effect should be kept
        # P(the noun) times P(the other words, given the noun), so a wrong colour stays wrong.
        others = (logsigmoid(judged.presence) - logsigmoid(bare.presence)).clamp(max=0)
        presence = (logsigmoid(is_there) + others).exp().logit(eps=1e-6)
        return judged._replace(
            presence=presence.maximum(judged.presence),
            choice=judged.choice + (fit - bare.choice) / 2,
            fit=judged.fit + fit - bare.fit,
        )

    def knows(self, expression: Expression) -> bool:
        """Whether not finding this noun means much: the detector or the matcher was taught it."""
        closeness = self.encoders.label_affinity([expression.noun])[1]
        return expression.head in self.matcher.nouns or bool(closeness >= _SAME_CLASS)


@dataclass
class Correction:
    phrase: str
    presence: float
    region: int


def correct(
    finder: Finder, scene: Scene, denied: Finding, min_presence: float, progress: Progress
) -> Correction | None:
    """A phrase is offered only if a query for it would find that same object."""
    if denied.intended.max() < MIN_INTENDED:
        return None
    region = denied.regions[int(denied.intended.argmax())]
    repairs = _repairs(finder, scene, denied.expression, region, progress)
    phrases = [each for each in dict.fromkeys(repairs) if each != _bare(denied.expression)]
    fitting = None
    for phrase in phrases[:MAX_CHECKS]:
        finding = finder.find(scene, Expression.parse(f"the {phrase}"), progress)
        matches = [finding.regions[index] for index in finding.matches()]
        if finding.presence >= min_presence and region in matches:
            correction = Correction(f"the {phrase}", finding.presence, region)
            if matches == [region]:
                return correction
            fitting = fitting or correction  # true, but of other objects too
    return fitting


def _bare(expression: Expression) -> str:
    words = expression.words
    return " ".join(words[1:] if words[0] in ("the", "a", "an") else words)


def _repairs(
    finder: Finder, scene: Scene, asked: Expression, region: int, progress: Progress
) -> Iterator[str]:
    """Descriptions of the region, those closest to the user's words first."""
    frame, noun = finder.frame(scene, progress), asked.noun
    plain = finder.find(scene, Expression.parse(noun), progress)
    same_kind = plain.presence >= 0.5 and plain.fit_of(region) >= 0.25
    if not same_kind and not (noun := _other_noun(finder, frame, asked, region)):
        return
    colours = [index for index, word in enumerate(asked.words) if word in COLOUR_OF]
    colours = [index for index in colours if asked.words[index] != asked.noun]  # the fruit
    if colours:
        colour = _colour(finder, frame, region)
        if same_kind and len(colours) == 1 and colour != COLOUR_OF[asked.words[colours[0]]]:
            yield _bare(asked.replace(range(colours[0], colours[0] + 1), colour))
        elif noun != "person" and colours[0] in asked.subject:
            yield f"{colour} {noun}"
    located = f"{noun} {_place(frame.boxes[region])}"
    yield from (located, noun) if asked.places else (noun, located)


def _other_noun(finder: Finder, frame: Regions, asked: Expression, region: int) -> str:
    """The detector's name for the region, if it could be mistaken for what was asked."""
    if region >= len(frame.detections.boxes):
        return ""
    label = int(frame.detections.classes[region].argmax())
    encoders = finder.encoders
    related = encoders.open_text([asked.noun])[0] @ encoders.label_vectors[label] >= MIN_RELATED
    says_more = bool(asked.places) or asked.subject.stop < len(asked.words)
    return encoders.detector.labels[label] if related or says_more else ""


def _colour(finder: Finder, frame: Regions, region: int) -> str:
    crop, shares = frame.looks[region]
    named = finder.encoders.appearance_text(COLOURS) @ (crop - finder.matcher.lexicon.mean_crop)
    return COLOURS[int((40 * named + 2 * shares.mean(0)).argmax())]


def _place(box: torch.Tensor) -> str:
    across = float(box[0] + box[2]) / 2
    return "on the left" if across < 0.4 else "on the right" if across > 0.6 else "in the middle"
