"""Which regions may be a noun, and what the frozen encoders say for and against each.

The clues are scores and margins, never the embeddings themselves. That is why two thousand
photos can teach what they mean, and why that carries over to nouns that were never labelled.
"""

from __future__ import annotations

from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache

import torch

from sesame_ros.language.expression import COLOUR_OF, Expression
from sesame_ros.language.vocabulary import key_of
from sesame_ros.models.namer.names import Names, Noun
from sesame_ros.models.namer.view import View
from sesame_ros.models.ocr.reader import PrintReader, likeness
from sesame_ros.models.regions.appearance import crop
from sesame_ros.models.regions.boxes import box_area, distinct
from sesame_ros.models.regions.encoders import RegionEncoders

Clues = dict[str, torch.Tensor]  # each broadcasts to (regions,)
# A crop costs a tenth of a second, so a few boxes get one on little evidence, and more on much.
MOST_DETECTED, MOST_READ = 12, 3
DOUBTFUL = 4, -5.0, 2.5  # how many of a noun's boxes, their least logit, and how far below its best
LIKELY = 16, -2.8, 1.2
OF_FAMILY = 3, -3.5, 2.5
LEAST_READABLE = 40  # pixels, the longer side
_FLOOR = -12.0


class ClueFinder:
    """Gathers what the encoders say for and against a noun in each region."""

    def __init__(self, encoders: RegionEncoders, names: Names, mean_crop: torch.Tensor) -> None:
        self.encoders, self.names, self.reader = encoders, names, PrintReader()
        self.mean_crop = mean_crop
        self.packages = names.kinds_of("package")
        labels = [names.vocabulary.index(label) for label in encoders.detector.labels]
        self._labels = torch.stack([names.mask([i] if i is not None else []) for i in labels])
        contents = {word for key in names.vocabulary.contents for word in key}
        words = {word for name in names.vocabulary.names for word in name.split()}
        self._spellings = sorted({*words, *COLOUR_OF})
        self._products_in = lru_cache(256)(
            lambda lines: {word: likeness(word, lines) for word in contents if len(word) > 3}
        )

    def respelled(self, expression: Expression) -> Expression:
        """ "yelow girafe" -> "yellow giraffe". A word that an encoder knows whole is no slip."""

        def repair(word: str) -> str:
            is_known = self.names.vocabulary.stems >= set(key_of(word)) or word in self._spellings
            if is_known or len(word) < 5 or not word.isalpha() or self.encoders.pieces(word) == 1:
                return word
            alike = [each for each in self._spellings if each[0] == word[0]]
            close = get_close_matches(word, alike, 1, 0.8)
            return close[0] if close and abs(len(close[0]) - len(word)) <= 1 else word

        return Expression(tuple(map(repair, expression.words)), expression.roles)

    def is_detectable(self, thing: str) -> bool:
        """Whether the fixed-class detector has a label for it, or for a wider or narrower kind."""
        noun = self.names.noun(thing, self.encoders)
        return bool(self._labels[:, noun.family | ~noun.rivals].any())

    def proposal_logits(self, view: View, noun: Noun, names: torch.Tensor) -> torch.Tensor:
        """(proposals,): the best of the noun and of the names in the mask `names`."""
        vectors = torch.cat([noun.open_vector[None], self.names.open_vectors[names]])
        return view.regions.proposals.logits(vectors).amax(0)

    def candidates(self, view: View, noun: Noun) -> list[int]:
        """Never empty."""
        found, proposals = view.regions.detections, view.regions.proposals
        detected = found.classes @ self._labels[:, noun.family].any(1).float()
        order = (detected * box_area(found.boxes).sqrt()).argsort(descending=True, stable=True)
        chosen = order[detected[order] > 0.3][:MOST_DETECTED].tolist()
        own = self.proposal_logits(view, noun, noun.own)
        searches = [(own, DOUBTFUL), (own, LIKELY)]
        if (noun.family != noun.own).any():
            searches.append((self.proposal_logits(view, noun, noun.family), OF_FAMILY))
        for logits, (most, least, gap) in searches:
            least = max(least, float(logits.max()) - gap)
            for index in distinct(proposals.boxes, logits, 0.4, most):
                if logits[index] >= least or not chosen:
                    chosen.append(view.regions.snapped(index))
        return list(dict.fromkeys(chosen))

    def name_scores(self, view: View, regions: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        """(regions, names) each: the open detector's logits, and the crops' cosines times 100."""
        proposals, vectors = view.regions.proposals, self.names.open_vectors
        logits = [
            (vectors @ proposals.weights[at].float().T + proposals.bias[at]).amax(1)
            for at in view.at(regions)
        ]
        return torch.stack(logits), 100 * self.crops(
            view, regions
        ) @ self.names.appearance_vectors.T

    def crops(self, view: View, regions: list[int]) -> torch.Tensor:
        return torch.stack([view.regions.looks[region][0] for region in regions]).float()

    def read(self, view: View, region: int) -> list[str]:
        if region not in view.prints:
            is_readable = view.pixels([region]).max() >= LEAST_READABLE
            pixels = crop(view.image, view.regions.boxes[region], 0.03)
            view.prints[region] = self.reader(pixels) if is_readable else []
        return view.prints[region]

    def clues(self, view: View, noun: Noun, regions: list[int], check: Callable[[], None]) -> Clues:
        self.encoders.look_at(view.regions, view.image, regions, check)
        named, alike = self.name_scores(view, regions)
        siblings, strangers = noun.family & noun.rivals, noun.rivals & ~noun.family
        anywhere = self.proposal_logits(view, noun, noun.own).clamp(min=_FLOOR)
        boxed = anywhere.where(view.at(regions), _FLOOR).amax(1)
        wording = 100 * self.crops(view, regions) @ noun.appearance_vector
        looks = _best(alike, noun.own, wording)
        # All the names compete for each region, on both encoders' scores.
        own, each_name = looks / 2 + boxed, alike / 2 + named
        rivals, called = each_name.where(noun.rivals, -100).logsumexp(1), each_name.softmax(1)

        classes = view.regions.detections.classes
        classes = torch.cat([classes, classes.new_zeros(1, classes.shape[1])])
        classes = classes[[min(region, len(classes) - 1) for region in regions]]
        own_labels = self._labels[:, noun.own].any(1)
        wider_labels = self._labels[:, ~noun.rivals].any(1) & ~own_labels  # "person" for "girl"

        package_like = _best(alike, self.packages) - _best(alike, ~self.packages)
        promise = (boxed + looks - alike.amax(1)).where(package_like > -2, -torch.inf)
        agrees, differs = self._print(view, noun, regions, promise, check)
        sides = view.pixels(regions)
        facts = {
            "is_detectable": (own_labels | wider_labels).any(),
            "is_narrowed": noun.kin.head,
            "is_printed": noun.printed,
            "is_listed": noun.own.any(),
            "names_a_surface": noun.is_surface,
        }
        return {
            "boxed": boxed,
            "boxed_beyond_others": boxed - anywhere.max(),
            "boxed_beyond_strangers": boxed - _best(named, strangers),
            "looks": looks,
            "looks_beyond_usual": wording - 100 * self.mean_crop @ noun.appearance_vector,
            "looks_beyond_strangers": looks - _best(alike, strangers),
            "looks_beyond_siblings": looks - _best(alike, siblings)
            if siblings.any()
            else 0 * looks,
            "names_that_look_better": (alike[:, noun.rivals] > looks[:, None]).sum(1).log1p(),
            "share_of_names": own - own.logaddexp(rivals),
            "share_of_family": (called @ noun.family.float() + 1e-4).log(),
            "share_of_wider": (called @ (~noun.rivals & ~noun.own).float() + 1e-4).log(),
            "spread_of_names": torch.special.entr(called).sum(1),
            "detected": classes @ own_labels.float(),
            "detected_as_wider": classes @ wider_labels.float(),
            "size": sides.prod(1).clamp(min=16).log() / 2,
            "elongation": sides.clamp(min=2).log().diff(dim=1)[:, 0].abs(),
            "strangeness": noun.strangeness * (1 - agrees),
            "print_agrees": agrees,
            "print_differs": differs,
            **{name: torch.tensor(float(bool(fact))) for name, fact in facts.items()},
        }

    def _print(
        self,
        view: View,
        noun: Noun,
        regions: list[int],
        promise: torch.Tensor,
        check: Callable[[], None],
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """How much of the noun is printed on each region, and whether another product's name is."""
        agrees, differs = torch.zeros(2, len(regions))
        likeliest = promise.argsort(descending=True, stable=True)[:MOST_READ].tolist()
        for index in likeliest if noun.printed else []:
            check()
            if promise[index] > -torch.inf and (lines := self.read(view, regions[index])):
                found = [likeness(word, lines) for word in noun.printed]
                agrees[index] = sum(found) / len(found)
                printed = self._products_in(tuple(lines))
                others = (printed[word] for word in printed.keys() - set(key_of(noun.text)))
                differs[index] = max(others, default=0.0) * (1 - min(found))
        return agrees, differs


def _best(
    scores: torch.Tensor, names: torch.Tensor, least: torch.Tensor | None = None
) -> torch.Tensor:
    best = scores.where(names, -100).amax(1)
    return best if least is None else best.maximum(least)


def table(clues: Clues) -> torch.Tensor:
    """(regions, clues)."""
    return torch.stack(torch.broadcast_tensors(*(c.float() for c in clues.values())), -1)
