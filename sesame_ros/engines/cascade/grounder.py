"""The grounder of `small`. Presence is P(the noun) times P(the other words, given the noun)."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import torch

from sesame_ros.engines.cascade.description import Describer
from sesame_ros.engines.cascade.guesses import guesses
from sesame_ros.engines.cascade.index import TrainedIndex
from sesame_ros.engines.cascade.nouns import NounFinder, NounRegions
from sesame_ros.engines.cascade.offers import Offerer
from sesame_ros.engines.cascade.taught_folder import TaughtFolder
from sesame_ros.engines.parts import Box, Grounder, Match, Offer, Seen, ViewIndex
from sesame_ros.engines.scene import Scene
from sesame_ros.language.expression import Expression
from sesame_ros.language.tags import Role
from sesame_ros.models.matcher.evidence import MAX_WORDS
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.clues import ClueFinder
from sesame_ros.models.namer.layout import shared
from sesame_ros.models.namer.model import Namer
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.boxes import box_iou
from sesame_ros.models.regions.encoders import RegionEncoders
from sesame_ros.runtime.progress import Progress

_HOPELESS = 0.02  # a noun's presence, below which its other words are not worth checking
_RIVAL_CHOICE = 0.6  # of the best region's, when the words name no kind of thing
_PERHAPS_THE_MODIFIER = 0.6
_WORTH_LISTING = 0.15


class TrainedGrounder(Grounder):
    def __init__(self, encoders: RegionEncoders, matcher: Matcher, namer: Namer) -> None:
        self.encoders, self.matcher, self.scorers = encoders, matcher, namer.scorers
        self.clue_finder = ClueFinder(encoders, namer.names, matcher.lexicon.mean_crop)
        self.nouns = NounFinder(self.clue_finder, namer.scorers)
        self.describer = Describer(self.nouns, matcher)
        self.taught_folder: TaughtFolder | None = None

    def see(self, scene: Scene, expression: Expression, progress: Progress) -> Seen:
        wanted = self._named(expression)
        seen = self._see(self.nouns.view(scene, progress), wanted, progress)
        if seen.presence >= 0.5 and len(expression.words) > MAX_WORDS:
            seen.doubt = f"only the first {MAX_WORDS} words of the expression were used"
        elif seen.presence >= 0.5 and (unknown := self._unknown_word(wanted)):
            seen.doubt = f"the model does not know the word {unknown!r}"
        return seen

    def _unknown_word(self, wanted: Expression) -> str:
        """One for its looks that no encoder knows whole. A noun may be a brand, and is read."""
        looks = (
            word for word, role in zip(wanted.words, wanted.roles, strict=True) if role is Role.LOOK
        )
        return next(
            (word for word in looks if word.isalpha() and self.encoders.pieces(word) > 1), ""
        )

    def see_part(self, scene: Scene, part: Expression, whole: Box, progress: Progress) -> Seen:
        view, part = self.nouns.view(scene, progress), self._named(part)
        named = self.nouns.find_part(view, part.noun, torch.tensor(whole), progress)
        return self._described(view, part, named, progress) if named else Seen(0.0)

    def offers(self, scene: Scene, denied: Expression, progress: Progress) -> Iterator[Offer]:
        view = self.nouns.view(scene, progress)
        offers = Offerer(self.nouns, self.describer, view, progress).instead_of(self._named(denied))
        return (each for each in offers if Expression.parse(each.phrase) != denied)

    def names(self, scene: Scene, progress: Progress) -> Sequence[Offer]:
        view = self.nouns.view(scene, progress)
        return scene.once("guesses", lambda: guesses(view, self.clue_finder))

    def taught_names(self) -> Collection[str]:
        """Each request asks for them first, so this is where a changed folder is noticed."""
        if self.taught_folder:
            self.nouns.taught = self.taught_folder.current()
        return self.nouns.taught.names if self.nouns.taught else ()

    def _named(self, expression: Expression) -> Expression:
        """With taught names and slips of the keyboard put right."""
        expression = Expression(expression.words[:MAX_WORDS], expression.roles[:MAX_WORDS])
        expression = self.nouns.taught.stand_ins(expression) if self.nouns.taught else expression
        return self.clue_finder.respelled(expression)

    def _see(self, view: View, wanted: Expression, progress: Progress) -> Seen:
        named = self.nouns.find(view, wanted.thing, progress) if wanted.thing else None
        if named:
            named.ceiling = min(named.ceiling, self._beyond_its_modifier(view, named, progress))
        return self._described(view, wanted, named, progress)

    def _beyond_its_modifier(self, view: View, named: NounRegions, progress: Progress) -> float:
        """To the encoders, a phone looks like a "phone charging dock". It must be a dock too."""
        noun, vocabulary = named.noun, self.clue_finder.names.vocabulary
        if not noun or noun.own.any() or noun.kin.head or " of " in noun.text:
            return 1.0
        words = noun.text.split()
        for cut in reversed(range(1, len(words))):
            if vocabulary.index(modifier := " ".join(words[:cut])) is not None:
                other = self.nouns.find(view, modifier, progress, again=False)
                is_at = shared(torch.cat([named.boxes[[named.best]], other.boxes]))[0, 1:] > 0.6
                if other.presence * (self.nouns.instances(other) * is_at).max() >= 0.5:
                    rest = self.nouns.find(view, " ".join(words[cut:]), progress, again=False)
                    return min(rest.presence, _PERHAPS_THE_MODIFIER)
        return 1.0

    def _all_of(self, named: NounRegions, presence: float) -> Seen:
        matches = _matches(named.boxes, self.nouns.instances(named))
        return Seen(presence, matches, rightness=float(named.rightness.max()))

    def _described(
        self, view: View, wanted: Expression, named: NounRegions | None, progress: Progress
    ) -> Seen:
        if named and (wanted.says_only_the_noun or named.presence < _HOPELESS):
            return self._all_of(named, named.presence)
        described = self.describer.describe(view, wanted, named, progress)
        choice, holds, fit = (
            self.scorers[name].judge(described.clues) for name in ("choice", "rest", "fit")
        )
        holds, fit, allowed = holds.sigmoid(), fit.sigmoid(), described.unrefuted
        presence = named.presence if named else 1.0
        presence *= float((described.is_noun * allowed).max() / described.is_noun.max())
        # The best of the rest never counts for more than it would with nothing ruled out.
        most, choice = float(holds[choice.argmax()]), choice + allowed.clamp(min=1e-4).log()
        best = int(choice.argmax())
        fits = described.is_noun * allowed * (fit / fit[best].clamp(min=1e-6)).clamp(max=1)
        if not named:
            fits = fits.where((choice - choice[best]).exp() >= _RIVAL_CHOICE, 0)
        fits = fits.clamp(max=0.99).index_fill(0, torch.tensor(best), 1.0)
        presence *= min(most, float(holds[best]))
        rightness = float(named.rightness.max()) if named else 1.0
        return Seen(presence, _matches(described.boxes, fits), rightness=rightness)

    def prepare(self, scene: Scene, progress: Progress) -> None:
        self.nouns.view(scene, progress)

    def index(self) -> ViewIndex:
        return TrainedIndex(self.nouns, self.matcher)

    def networks(self, image: np.ndarray) -> dict[str, Callable[[], object]]:
        parts, boxes = self.encoders, torch.tensor([[0.2, 0.2, 0.8, 0.8]] * 4)
        return {
            "detector": lambda: parts.detector(image),
            "open_detector": lambda: parts.open_detector(image),
            "four_crops": lambda: parts.appearance.embed_crops(image, boxes),
        }

    def forget_phrases(self) -> None:
        self.encoders.open_text.known.clear()
        self.encoders.appearance_text.known.clear()


def _matches(boxes: torch.Tensor, fits: torch.Tensor) -> list[Match]:
    """The best, then each other that may fit. Boxes within boxes stay: masks tell those apart."""
    best, *others = fits.argsort(descending=True, stable=True).tolist()
    kept, overlap = [best], box_iou(boxes, boxes)
    for index in others:
        if fits[index] >= _WORTH_LISTING and overlap[index, kept].max() < 0.6:
            kept.append(index)
    return [Match(boxes[index].tolist(), float(fits[index])) for index in kept]
