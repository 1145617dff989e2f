"""See, first half: is there such a kind of thing at all, and in which regions?"""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch.nn.functional import normalize

from sesame_ros.engines.scene import Scene
from sesame_ros.models.namer.clues import ClueFinder, Clues
from sesame_ros.models.namer.layout import covered, shared
from sesame_ros.models.namer.model import Scorer
from sesame_ros.models.namer.names import Noun
from sesame_ros.models.namer.taught import WHOLE, TaughtObjects
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import box_area, box_iou
from sesame_ros.models.regions.encoders import Regions
from sesame_ros.runtime.progress import Progress

# A second look costs a pass of the open detector, so it needs a doubt and a small box to settle.
DOUBTFUL = 0.08, 0.7
SMALL = 0.15  # of the frame's sides
LEAST_HINT = -4.5  # the open detector's logit
GIBBERISH_CEILING = 0.45
SECOND_LOOK_COST = 0.7  # in logits: more boxes are more chances to be wrong
TAUGHT_LEAD = 3.0  # in logits: a taught name means one object, so odds of 20 to 1 settle which


@dataclass
class NounRegions:
    """The regions that may be one noun."""

    view: View
    regions: list[int]
    logits: torch.Tensor  # (regions,)
    clues: Clues
    noun: Noun | None = None  # None for a taught object
    ceiling: float = 1.0

    @property
    def presence(self) -> float:
        return min(float(self.logits.max().sigmoid()), self.ceiling)

    @property
    def boxes(self) -> torch.Tensor:
        return self.view.regions.boxes[self.regions]

    @property
    def best(self) -> int:
        """An index into `regions`."""
        return int(self.logits.argmax())

    def outline_clues(self) -> Clues:
        """For and against each box being the object's own, not its label's or a group's."""
        boxes, logits = self.boxes, self.logits
        inside = covered(boxes, boxes)
        is_part = (inside > 0.8) & (inside.T < 0.7)  # the row's region, of the column's
        as_likely = (logits - logits[:, None] + 2).sigmoid()
        within = (is_part * as_likely).amax(1)
        held = (is_part.T * as_likely).sort(1, descending=True).values
        borrowed = "boxed", "boxed_as_said", "family_boxed", "looks", "detected", "size"
        return {name: self.clues[name] for name in borrowed} | {
            "logit": logits,
            "is_part": within,
            "is_part_of_package": within * self.clues["is_printed"],
            "holds_one": held[:, 0],
            "holds_more": held[:, 1:].sum(1),
            "holds_the_best": is_part[self.best].float(),
        }

    def twin_clues(self) -> Clues:
        """For and against each region being another one like the best."""
        view, boxes = self.view, self.boxes
        own = box_iou(boxes, view.regions.proposals.boxes).argmax(1)
        patches = normalize(view.regions.proposals.weights[own].float(), dim=1)
        crops = torch.stack([view.regions.looks[region][0] for region in self.regions]).float()
        sizes = view.pixels(self.regions).prod(1).clamp(min=16).log() / 2
        return {
            "logit": self.logits,
            "best_logit": self.logits.max(),
            "boxed_alike": patches @ patches[self.best],
            "looks_alike": crops @ crops[self.best],
            "size": sizes,
            "size_beyond_best": sizes - sizes[self.best],
            "overlap": shared(boxes)[self.best],
        }


class NounFinder:
    def __init__(self, clue_finder: ClueFinder, scorers: dict[str, Scorer]) -> None:
        self.clue_finder, self.scorers = clue_finder, scorers
        self.taught: TaughtObjects | None = None

    def view(self, scene: Scene, progress: Progress) -> View:
        def compute() -> View:
            encoders, image = self.clue_finder.encoders, scene.image
            progress.enter("encode")
            detections = encoders.detector(image)
            progress.check()
            regions = Regions(detections, encoders.open_detector(image))
            return View(image, regions, encoders.appearance.embed_crops(image, WHOLE)[0])

        return scene.once("view", compute)

    def find(self, view: View, thing: str, progress: Progress, again: bool = True) -> NounRegions:
        """`again` allows a closer look. "soup can" is never likelier than its head, "can"."""
        if self.taught and (examples := self.taught.examples_of(thing)):
            regions, clues = self.taught.clues(view, examples, progress.check)
            return NounRegions(view, regions, self.scorers["taught"].judge(clues), clues)
        noun = self.clue_finder.names.noun(thing, self.clue_finder.encoders)
        named = self.judge(view, noun, self.clue_finder.candidates(view, noun), progress)
        if again and (box := self._worth_a_closer_look(named, noun)) is not None:
            named = self._look_closer(named, noun, box, progress)
        if noun.kin.head:
            head = self.find(view, noun.kin.head, progress, again=False)
            if again and head.presence < named.presence:
                head = self.find(view, noun.kin.head, progress)
            named.ceiling = head.presence
        if noun.is_gibberish and named.clues["print_agrees"].max() < 0.5:  # else it is a brand
            named.ceiling = min(named.ceiling, GIBBERISH_CEILING)
        return named

    def judge(self, view: View, noun: Noun, regions: list[int], progress: Progress) -> NounRegions:
        clues = self.clue_finder.clues(view, noun, regions, progress.check)
        return self.outlined(
            NounRegions(view, regions, self.scorers["noun"].judge(clues), clues, noun)
        )

    def outlined(self, named: NounRegions) -> NounRegions:
        """With the best logit moved to the best box: a picture of beans outscores their can."""
        if "outline" not in self.scorers:
            return named
        pair = [named.best, int(self.scorers["outline"].judge(named.outline_clues()).argmax())]
        logits = named.logits.clone()
        logits[pair] = logits[pair[::-1]]
        return replace(named, logits=logits)

    def instances(self, named: NounRegions) -> torch.Tensor:
        """(regions,): the chance that each is one of them, if the best is."""
        if named.noun is None:
            least = (named.logits.max() - TAUGHT_LEAD).clamp(min=0)
            chances = (named.logits - least).sigmoid()
        else:
            chances = self.scorers["twin"].judge(named.twin_clues()).sigmoid()
        return chances.index_fill(0, torch.tensor(named.best), 1.0)

    def find_part(
        self, view: View, part: str, owner: torch.Tensor, progress: Progress
    ) -> NounRegions | None:
        """The part within the box `owner`. The whole of it is no part."""
        noun = self.clue_finder.names.noun(part, self.clue_finder.encoders)
        boxes = view.regions.proposals.boxes
        is_part = (covered(boxes, owner[None])[:, 0] > 0.8) & (
            covered(owner[None], boxes)[0] < 0.55
        )
        if not is_part.any():
            return None
        logits = self.clue_finder.proposal_logits(view, noun, noun.own).where(is_part, -torch.inf)
        region = int(logits.argmax()) + len(view.regions.detections.boxes)
        return self.judge(view, noun, [region], progress)

    def count(self, named: NounRegions, progress: Progress) -> NounRegions:
        """With a closer look at a small thing that may be a second one."""
        if named.noun is None or named.presence < DOUBTFUL[1]:
            return named
        chances, boxes = self.instances(named), named.boxes
        is_apart = shared(boxes)[named.best] < 0.7
        in_doubt = chances.where(is_apart & _is_small(boxes), 0)
        if (chances[is_apart] >= 0.5).any() or in_doubt.max() < DOUBTFUL[0]:
            return named
        return self._look_closer(named, named.noun, boxes[in_doubt.argmax()], progress)

    def _worth_a_closer_look(self, named: NounRegions, noun: Noun) -> torch.Tensor | None:
        """The small box that may be the thing."""
        if not DOUBTFUL[0] <= named.presence < DOUBTFUL[1]:
            return None
        boxes = named.view.regions.proposals.boxes
        hints = self.clue_finder.proposal_logits(named.view, noun, noun.own)
        hints = hints.where(_is_small(boxes), -torch.inf)
        return boxes[hints.argmax()] if hints.max() > LEAST_HINT else None

    def _look_closer(
        self, first: NounRegions, noun: Noun, box: torch.Tensor, progress: Progress
    ) -> NounRegions:
        progress.check()
        view = first.view.zoomed(box, self.clue_finder.encoders.open_detector)
        regions = list(dict.fromkeys(first.regions + self.clue_finder.candidates(view, noun)))
        second = self.judge(view, noun, regions, progress)
        logits = second.logits - SECOND_LOOK_COST
        logits[: len(first.regions)] = logits[: len(first.regions)].maximum(first.logits)
        return replace(second, logits=logits)


def _is_small(boxes: torch.Tensor) -> torch.Tensor:
    return box_area(boxes) < SMALL**2
