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
from sesame_ros.language.expression import COLOUR_OF, COLOURS, Expression
from sesame_ros.language.text import DETERMINERS
from sesame_ros.models.matcher.evidence import MAX_WORDS, gather
from sesame_ros.models.matcher.model import Judgement, Matcher
from sesame_ros.models.matcher.untaught import NounJudge, caption, look_alike, noun_scores
from sesame_ros.models.regions.boxes import box_area, box_iou
from sesame_ros.models.regions.encoders import RegionEncoders, Regions
from sesame_ros.reasoning.thresholds import Thresholds
from sesame_ros.runtime.progress import Progress

MIN_INTENDED = 0.25
MIN_RELATED = 0.86  # closeness of two nouns, when nothing else ties the query to the object
_SAME_CLASS = 0.92  # closeness of a noun to a detector's label, such as "mug" to "cup"
_RIVAL_FIT = 0.25
_TWIN_FIT = 0.15  # less will do for a region that looks like the best one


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
        for index in others:
            fits = self.fit[index] >= max(_RIVAL_FIT, 0.6 * float(self.fit[best]))
            fits |= self.twins[best, index] & (self.fit[index] > _TWIN_FIT)
            if fits and shared[index, matches].max() < 0.7:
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
        shares = (finding.fit[indices] / finding.fit[indices[0]]).clamp(0.5, 1).tolist()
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
        finding, frame = self.find(scene, denied, progress), self.frame(scene, progress)
        if finding.intended.max() < MIN_INTENDED:
            return
        region, noun = finding.regions[int(finding.intended.argmax())], denied.noun
        plain = self.find(scene, Expression.parse(noun), progress)
        if plain.presence < 0.5 or plain.fit_of(region) < _RIVAL_FIT:
            noun = self._other_noun(frame, denied, region)
        box, said = frame.boxes[region].tolist(), set(denied.words) & COLOUR_OF.keys()
        if noun and said and noun != "person":
            yield Offer(f"the {self._colour(frame, region)} {noun}", box)
        if noun:
            yield Offer(f"the {noun}", box)

    def _other_noun(self, frame: Regions, asked: Expression, region: int) -> str:
        """The detector's name for the region, if it could be mistaken for what was asked."""
        if region >= len(frame.detections.boxes):
            return ""
        label, encoders = int(frame.detections.classes[region].argmax()), self.encoders
        related = encoders.open_text([asked.noun])[0] @ encoders.label_vectors[label] >= MIN_RELATED
        says_where = any(role.is_place or role.is_link for role in asked.roles)
        return encoders.detector.labels[label] if related or says_where else ""

    def _colour(self, frame: Regions, region: int) -> str:
        crop, shares = frame.looks[region]
        named = self.encoders.appearance_text(COLOURS) @ (crop - self.matcher.lexicon.mean_crop)
        return COLOURS[int((40 * named + 2 * shares.mean(0)).argmax())]

    def frame(self, scene: Scene, progress: Progress) -> Regions:
        def compute() -> Regions:
            progress.enter("encode")
            return self.encoders.regions(scene.image)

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
