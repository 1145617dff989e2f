"""See, second half: clues to whether the words beyond the noun hold, and of which region."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch.nn.functional import logsigmoid

from sesame_ros.engines.cascade.markings import marking_clues
from sesame_ros.engines.cascade.nouns import NounFinder, NounRegions
from sesame_ros.engines.cascade.vetoes import by_direction, by_material
from sesame_ros.language.clauses import marking_of, split_relations
from sesame_ros.language.expression import COLOUR_OF, COLOURS, DETERMINERS, Expression
from sesame_ros.models.matcher.evidence import gather
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.clues import Clues
from sesame_ros.models.namer.layout import covered, misplacement, related, shared
from sesame_ros.models.namer.view import View
from sesame_ros.runtime.progress import Progress

MAX_ANCHORS = 2
_SAME_CLASS = 0.92  # closeness of a noun to a detector's label, such as "mug" to "cup"
# Up close, these fill the frame and no detector boxes them, so not seeing one proves little.
_SURFACES = frozenset("table desk counter countertop worktop shelf floor ground wall".split())


@dataclass
class Description:
    """An expression against some regions. Tensors follow the order of `regions`."""

    view: View
    regions: list[int]
    is_noun: torch.Tensor  # the chance that each is the kind of thing named, if any is
    intended: torch.Tensor  # the chance that each was meant, if the words are false
    clues: Clues
    singles_out: bool  # the words say where, so one region is meant
    unrefuted: torch.Tensor  # the chance that nothing plainly rules each out

    @property
    def boxes(self) -> torch.Tensor:
        return self.view.regions.boxes[self.regions]


class Describer:
    def __init__(self, nouns: NounFinder, matcher: Matcher) -> None:
        self._nouns, self._matcher, self._encoders = nouns, matcher, nouns.clue_finder.encoders
        matcher.lexicon.pin(self._encoders)

    def describe(
        self, view: View, expression: Expression, scored: NounRegions | None, progress: Progress
    ) -> Description:
        """`scored` is the expression's noun, or None if it has none, as in "the left one"."""
        encoders, lexicon, plain = self._encoders, self._matcher.lexicon, view
        view = scored.view if scored else view
        reading, leads = lexicon.read(expression), self._matcher_leads(expression)
        regions, is_noun, noun_logits = self._regions(view, reading, scored, leads, progress)
        boxes = view.regions.boxes[regions]
        full, bare = (
            self._matcher(gather(encoders, lexicon, view.regions, words, regions))
            for words in (reading, Expression.parse(expression.thing or "object"))
        )
        places, anchors = split_relations(expression)
        crops = self._nouns.clue_finder.crops(view, regions)
        unrefuted = by_material(crops, expression, encoders.appearance_text)
        chances, ties = [], []
        for anchor in anchors[:MAX_ANCHORS]:
            found = self._nouns.find(plain, anchor.thing.thing, progress, again=False)
            weights = self._nouns.instances(found)
            weights = weights * (-misplacement(found.boxes, weights, anchor.thing.places)).exp()
            tie = (related(boxes, anchor.relation, found.boxes) * weights).amax(1)
            chance = found.presence
            if anchor.thing.head in _SURFACES:
                chance, tie = max(chance, 0.8), chance * tie + (1 - chance) * 0.8
            else:
                left = by_direction(boxes, anchor.relation, found.boxes, weights / weights.max())
                unrefuted = unrefuted * (1 - chance * (1 - left))
            chances.append(chance)
            ties.append(tie)
        # A false anchor's box is arbitrary, so its geometry counts only as far as it is there.
        untied = sum(c * (1 - t) for c, t in zip(chances, ties, strict=True)) + 0 * is_noun
        wrong_hue, colour_share = self._colour_clues(view, regions, expression)
        peers = is_noun * (1 - wrong_hue / 4).clamp(min=0) * (1 - untied).clamp(min=0)
        peers = _one_each(boxes, peers / peers.max().clamp(min=1e-6))
        misplaced = misplacement(boxes, peers, places)
        texts = encoders.appearance_text([reading.appearance, expression.thing or "object"])
        contrast = 100 * crops @ (texts[0] - texts[1])
        unlike = logsigmoid(noun_logits) - logsigmoid(noun_logits).max()
        led, unled = float(leads), float(not leads)
        by_region = {
            "chosen": led * full.choice.log_softmax(0).clamp(min=-12),
            "fits": led * full.fit,
            "chosen_for_the_rest": unled * (full.choice - bare.choice).log_softmax(0).clamp(min=-8),
            "fits_the_rest": full.fit - bare.fit,
            "unlike_noun_led": led * unlike,
            "unlike_noun": unled * unlike,
            "wrong_hue": wrong_hue,
            "wrong_hue_unled": unled * wrong_hue,
            "colour_share": colour_share,
            "misplaced_led": led * misplaced,
            "misplaced": unled * misplaced,
            "untied": untied,
            "untied_unled": unled * untied,
            "contrast": contrast,
            "contrast_unled": unled * contrast,
            **marking_clues(self._nouns.clue_finder, view, regions, expression, contrast),
        }
        says_more = [word for word in expression.words if expression.is_content(word)]
        is_marked, missing = bool(marking_of(expression)), 1 - min(chances, default=1.0)
        overall = {
            "matched": led * full.presence,
            "matched_noun": led * bare.presence,
            "matched_rest_unled": unled * (full.presence - bare.presence),
            "noun_logit": noun_logits.max(),
            "is_led": led,
            "anchor_missing": missing,
            "anchor_missing_unled": unled * missing,
            "marking_missing": is_marked * missing,
            "has_marking": is_marked,
            "has_anchor": bool(anchors),
            "has_colour": bool(expression.colours),
            "only_places": len(says_more) <= len(expression.naming),
            "length": torch.tensor(len(says_more)).log1p(),
        }
        return Description(
            view,
            regions,
            is_noun,
            full.intended.softmax(0)[:-1],
            by_region | {name: torch.as_tensor(each).float() for name, each in overall.items()},
            bool(places) or any(anchor.relation in ("near", "far") for anchor in anchors),
            unrefuted,
        )

    def _regions(
        self,
        view: View,
        reading: Expression,
        scored: NounRegions | None,
        leads: bool,
        progress: Progress,
    ) -> tuple[list[int], torch.Tensor, torch.Tensor]:
        """The regions to choose from, the chance that each is the noun, and the noun's logits."""
        regions = self._encoders.candidates(view.regions, reading) if leads or not scored else []
        self._encoders.look_at(view.regions, view.image, regions, progress.check)
        if scored is None:
            return regions, torch.ones(len(regions)), torch.full([len(regions)], 3.0)
        chances = self._nouns.instances(scored)
        own = {
            region: (float(chance), float(logit))
            for region, chance, logit in zip(scored.regions, chances, scored.logits, strict=True)
        }
        regions += [r for r in own if r not in regions and (own[r][0] > 0.1 or not leads)]
        unseen = 0.0, min(float(scored.logits.max()) - 4, -3.0)
        is_noun, logits = torch.tensor([own.get(region, unseen) for region in regions]).T
        if self._is_nickname(reading):
            worn = scored.boxes[chances > 0.1]
            wears = (covered(worn, view.regions.boxes[regions]) > 0.7).any(0)
            is_noun, logits = is_noun.where(~wears, 1.0), logits.where(~wears, logits.max())
        return regions, is_noun, logits

    def _is_nickname(self, reading: Expression) -> bool:
        """ "blue shirt" calls a person by their clothes, where "the blue shirt" is the shirt."""
        vocabulary = self._nouns.clue_finder.names.vocabulary
        is_worn = any(vocabulary.is_a(reading.head, kind) for kind in ("clothes", "parts"))
        return is_worn and reading.words[0] not in DETERMINERS

    def _matcher_leads(self, expression: Expression) -> bool:
        """The matcher learned from the detector's classes, and prefers them to any other thing."""
        if not expression.thing or self._is_nickname(expression):
            return True
        vocabulary = self._nouns.clue_finder.names.vocabulary
        if any(vocabulary.is_a(expression.thing, kind) for kind in ("clothes", "parts")):
            return False
        closeness = self._encoders.label_affinity([expression.thing])[1]
        is_known = expression.thing in self._matcher.nouns or bool(closeness >= _SAME_CLASS)
        return is_known or vocabulary.is_a(expression.thing, "person")

    def colour_scores(self, view: View, regions: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        """(regions, COLOURS) each: how well its name fits the crop, and its share of the pixels."""
        crops = self._nouns.clue_finder.crops(view, regions) - self._matcher.lexicon.mean_crop
        shares = torch.stack([view.regions.looks[region][1].mean(0) for region in regions])
        return 40 * crops @ self._encoders.appearance_text(COLOURS).T + 2 * shares, shares

    def _colour_clues(
        self, view: View, regions: list[int], expression: Expression
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """How far the asked colours are behind each region's best, and their share of it."""
        asked = [COLOURS.index(COLOUR_OF[expression.words[index]]) for index in expression.colours]
        if not asked:
            return torch.zeros(len(regions)), torch.zeros(len(regions))
        scores, shares = self.colour_scores(view, regions)
        return scores.amax(1) - scores[:, asked].mean(1), shares[:, asked].sum(1).sqrt() - 0.4


def _one_each(boxes: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """`weights`, less those of boxes that repeat a weightier one."""
    order = weights + 1e-4 * torch.arange(len(weights), 0, -1)
    repeats = ((shared(boxes) > 0.7) & (order > order[:, None])).any(1)
    return weights.where(~repeats, 0)
