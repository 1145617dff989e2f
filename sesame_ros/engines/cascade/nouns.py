"""See, first half: is there such a kind of thing at all, and in which regions?"""

from __future__ import annotations

from dataclasses import dataclass

import torch

from sesame_ros.engines.scene import Scene
from sesame_ros.models.namer.clues import ClueFinder, Clues
from sesame_ros.models.namer.model import Scorer
from sesame_ros.models.namer.names import Noun
from sesame_ros.models.namer.rivals import Rivals
from sesame_ros.models.namer.taught import TaughtObjects
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import box_area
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
    logits: torch.Tensor  # (regions,): the greatest is the noun's presence, and on the best box
    rightness: torch.Tensor  # (regions,): the chance that each box is one, if any is in view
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


class NounFinder:
    def __init__(self, clue_finder: ClueFinder, scorers: dict[str, Scorer]) -> None:
        self.clue_finder, self.scorers = clue_finder, scorers
        self.taught: TaughtObjects | None = None

    def view(self, scene: Scene, progress: Progress) -> View:
        def compute() -> View:
            progress.enter("encode")
            return View(scene.image, self.clue_finder.encoders.regions(scene.image))

        return scene.once("view", compute)

    def find(self, view: View, thing: str, progress: Progress, again: bool = True) -> NounRegions:
        """`again` allows a closer look. "soup can" is never likelier than its head, "can"."""
        if self.taught and (examples := self.taught.examples_of(thing)):
            regions, clues = self.taught.clues(view, examples, progress.check)
            logits = self.scorers["taught"].judge(clues)
            rightness = (logits - (logits.max() - TAUGHT_LEAD).clamp(min=0)).sigmoid()
            return NounRegions(
                view, regions, logits, rightness.index_fill(0, logits.argmax(), 1), clues
            )
        names = self.clue_finder.names
        noun = names.noun(names.vocabulary.shortest(thing), self.clue_finder.encoders)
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
        return self._ranked(view, noun, regions, self.scorers["noun"].judge(clues), clues)

    def instances(self, named: NounRegions) -> torch.Tensor:
        """(regions,): the chance that each is one of them, if the best is."""
        return named.rightness.index_fill(0, torch.tensor(named.best), 1.0)

    def find_part(
        self, view: View, part: str, owner: torch.Tensor, progress: Progress
    ) -> NounRegions | None:
        """Each such part within the box `owner`, from a look at the owner alone."""
        progress.check()
        inside = view.within(owner, self.clue_finder.encoders.open_detector)
        return self.find(inside, part, progress, again=False) if inside else None

    def _ranked(
        self, view: View, noun: Noun, regions: list[int], logits: torch.Tensor, clues: Clues
    ) -> NounRegions:
        """With the best logit moved to the best box: a picture of beans outscores their can."""
        rightness = self.scorers["right"].judge(Rivals.of(view, regions, clues).clues(logits))
        pair, logits = [int(logits.argmax()), int(rightness.argmax())], logits.clone()
        logits[pair] = logits[pair[::-1]]
        return NounRegions(view, regions, logits, rightness.sigmoid(), clues, noun)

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
        clues = self.clue_finder.clues(view, noun, regions, progress.check)
        logits = self.scorers["noun"].judge(clues) - SECOND_LOOK_COST
        before = self.scorers["noun"].judge(first.clues)
        logits[: len(before)] = logits[: len(before)].maximum(before)
        return self._ranked(view, noun, regions, logits, clues)


def _is_small(boxes: torch.Tensor) -> torch.Tensor:
    return box_area(boxes) < SMALL**2
