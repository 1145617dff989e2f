"""The grounder of `small`. Presence is P(the noun) times P(the other words, given the noun).

So every word counts, and no added word can raise it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import torch

from sesame_ros.engines.cascade.description import Describer, Description
from sesame_ros.engines.cascade.index import TrainedIndex
from sesame_ros.engines.cascade.nouns import NounFinder, NounRegions
from sesame_ros.engines.cascade.offers import Offerer
from sesame_ros.engines.parts import Grounder, Match, Offer, Seen, ViewIndex
from sesame_ros.engines.scene import Scene
from sesame_ros.language.clauses import says_only_the_noun, split_denial, split_part
from sesame_ros.language.expression import Expression
from sesame_ros.models.matcher.evidence import MAX_WORDS
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.clues import ClueFinder
from sesame_ros.models.namer.layout import shared
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.runtime.progress import Progress

_HOPELESS = 0.02  # a noun's presence, below which its other words are not worth checking
_RIVAL_CHOICE = 0.6  # of the best region's, when the words say where


class TrainedGrounder(Grounder):
    def __init__(self, encoders: RegionEncoders, matcher: Matcher, namer: Namer) -> None:
        self.encoders, self.matcher, self.scorers = encoders, matcher, namer.scorers
        self.clue_finder = ClueFinder(encoders, namer.names, matcher.lexicon.mean_crop)
        self.nouns = NounFinder(self.clue_finder, namer.scorers)
        self.describer = Describer(self.nouns, matcher)

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        seen = self._see(self.nouns.view(scene, progress), self._named(expression), progress)
        if len(expression.words) > MAX_WORDS and seen.presence >= 0.5:
            seen.doubt = f"only the first {MAX_WORDS} words of the expression were used"
        return seen

    def offers(self, scene: Scene, denied: Expression, progress: Progress) -> Iterator[Offer]:
        view, wanted = self.nouns.view(scene, progress), split_denial(self._named(denied))[0]
        wanted = part[1] if (part := split_part(wanted)) else wanted
        offers = Offerer(self.nouns, self.describer, view, progress).instead_of(wanted)
        return (each for each in offers if Expression.parse(each.phrase) != denied)

    def _named(self, expression: Expression) -> Expression:
        """With taught names and slips of the keyboard put right."""
        expression, taught = Expression(expression.words[:MAX_WORDS]), self.nouns.taught
        expression = taught.stand_ins(expression) if taught else expression
        return self.clue_finder.respelled(expression)

    def _see(self, view: View, expression: Expression, progress: Progress) -> Seen:
        wanted, unwanted = split_denial(expression)
        if part := split_part(wanted):
            return self._see_part(view, *part, progress)
        named = self.nouns.find(view, wanted.thing, progress) if wanted.thing else None
        if named and says_only_the_noun(wanted) and not unwanted:
            counted = self.nouns.count(named, progress)
            return Seen(named.presence, _matches(counted.boxes, self.nouns.instances(counted)))
        if named and named.presence < _HOPELESS:
            return Seen(named.presence)

        described = self.describer.describe(view, wanted, named, progress)
        choice, holds, fit = (
            self.scorers[name].judge(described.clues) for name in ("choice", "rest", "fit")
        )
        holds, fit = holds.sigmoid(), fit.sigmoid()
        if named and says_only_the_noun(wanted):
            choice = described.is_noun.clamp(min=1e-4).log()
            holds = fit = torch.ones_like(choice)
        presence = named.presence if named else 1.0
        allowed = described.unrefuted
        for each in unwanted:
            allowed = allowed * (1 - self._is_also(described, each, named, progress))
        presence *= float((described.is_noun * allowed).max() / described.is_noun.max())
        # The best of the rest never counts for more than it would with nothing ruled out.
        most, choice = float(holds[choice.argmax()]), choice + allowed.clamp(min=1e-4).log()
        best = int(choice.argmax())
        fits = described.is_noun * allowed * (fit / fit[best].clamp(min=1e-6)).clamp(max=1)
        if (described.singles_out and not wanted.is_plural) or not named:
            fits = fits.where((choice - choice[best]).exp() >= _RIVAL_CHOICE, 0)
        fits = fits.clamp(max=0.99).index_fill(0, torch.tensor(best), 1.0)
        return Seen(presence * min(most, float(holds[best])), _matches(described.boxes, fits))

    def _is_also(
        self,
        wanted: Description,
        unwanted: Expression,
        named: NounRegions | None,
        progress: Progress,
    ) -> torch.Tensor:
        """(regions of `wanted`,): the chance that each is what must not be."""
        if unwanted.thing and not (named and named.noun and named.noun.text == unwanted.thing):
            named = self.nouns.find(wanted.view, unwanted.thing, progress, again=False)
            other = named.presence
        else:
            other = 1.0
        described = self.describer.describe(wanted.view, unwanted, named, progress)
        fit, holds = (self.scorers[name].judge(described.clues) for name in ("fit", "rest"))
        chances = described.is_noun * described.unrefuted * ((fit + holds) / 2).sigmoid()
        if named and says_only_the_noun(unwanted):
            chances = described.is_noun
        if described.singles_out:
            choice = self.scorers["choice"].judge(described.clues)
            chances = chances * (choice - choice.max()).exp()
        together = shared(torch.cat([wanted.boxes, described.boxes]))
        same = together[: len(wanted.regions), len(wanted.regions) :] > 0.7
        return other * (same * chances).amax(1)

    def _see_part(self, view: View, part: str, owner: Expression, progress: Progress) -> Seen:
        """Parts are seldom boxed, so one that is not found on its owner is in doubt, not absent."""
        whole = self._see(view, owner, progress)
        if whole.presence < 0.5 or not whole.matches:
            return Seen(whole.presence, doubt=whole.doubt)
        if len(whole.matches) == 1:
            box = torch.tensor(whole.matches[0].box)
            found = self.nouns.find_part(view, part, box, progress)
            if found and found.presence >= 0.5:
                presence = min(whole.presence, found.presence)
                return Seen(presence, [Match(found.boxes[0].tolist())], whole.doubt)
        return Seen(0.5, doubt=f"the whole is in view, but not which of it is the {part}")

    def prepare(self, scene: Scene, progress: Progress) -> None:
        self.nouns.view(scene, progress)

    def index(self) -> ViewIndex:
        return TrainedIndex(self.nouns, self.matcher)

    def networks(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        parts, box = self.encoders, torch.tensor([[0.2, 0.2, 0.8, 0.8]])
        return {
            "detector": lambda: parts.detector(image),
            "open_detector": lambda: parts.open_detector(image),
            "crop": lambda: parts.appearance.embed_crops(image, box),
        }

    def forget_phrases(self) -> None:
        self.encoders.open_text.known.clear()
        self.encoders.appearance_text.known.clear()


def _matches(boxes: torch.Tensor, fits: torch.Tensor) -> list[Match]:
    """The best, then each other object that is likelier to fit than not."""
    best, *others = fits.argsort(descending=True, stable=True).tolist()
    kept, overlap = [best], shared(boxes)
    for index in others:
        if fits[index] >= 0.5 and overlap[index, kept].max() < 0.7:
            kept.append(index)
    return [Match(boxes[index].tolist(), float(fits[index])) for index in kept]
