"""See, second half: clues to whether the words beyond the noun hold, and of which region."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch.nn.functional import logsigmoid

from sesame_ros.engines.cascade.markings import by_material, by_state, marking_clues
from sesame_ros.engines.cascade.nouns import NounFinder, NounRegions
from sesame_ros.language.expression import COLOUR_OF, COLOURS, Expression
from sesame_ros.language.text import DETERMINERS
from sesame_ros.models.matcher.evidence import gather
from sesame_ros.models.matcher.model import Matcher
from sesame_ros.models.namer.clues import Clues
from sesame_ros.models.namer.layout import covered
from sesame_ros.models.namer.view import View
from sesame_ros.runtime.progress import Progress

_SAME_CLASS = 0.92  # closeness of a noun to a detector's label, such as "mug" to "cup"


@dataclass
class Description:
    """An expression against some regions. Tensors follow the order of `regions`."""

    view: View
    regions: list[int]
    is_noun: torch.Tensor  # the chance that each is the kind of thing named, if any is
    intended: torch.Tensor  # the chance that each was meant, if the words are false
    clues: Clues
    unrefuted: torch.Tensor  # the chance that nothing plainly rules each out

    @property
    def boxes(self) -> torch.Tensor:
        return self.view.regions.boxes[self.regions]


class Describer:
    def __init__(self, nouns: NounFinder, matcher: Matcher) -> None:
        self._nouns, self._matcher, self._encoders = nouns, matcher, nouns.clue_finder.encoders
        matcher.lexicon.pin(self._encoders)

    def describe(
        self, view: View, expression: Expression, named: NounRegions | None, progress: Progress
    ) -> Description:
        """`named` is the expression's noun, or None if it has none, as in "the left one"."""
        encoders, lexicon, plain = self._encoders, self._matcher.lexicon, view
        view = named.view if named else view
        reading, leads = lexicon.read(expression), self._matcher_leads(expression)
        regions, is_noun, noun_logits = self._regions(view, expression, named, leads, progress)
        boxes = view.regions.boxes[regions]
        full, bare = (
            self._matcher(gather(encoders, lexicon, view.regions, words, regions))
            for words in (reading, Expression.parse(expression.thing or "object"))
        )
        crops = self._nouns.clue_finder.crops(view, regions)
        unrefuted = by_material(crops, expression, encoders.appearance_text)
        borne, is_borne_there, untied = expression.borne, 1.0, 0 * is_noun
        if has_anchor := bool(borne and borne.thing):
            assert borne
            found = self._nouns.find(plain, borne.thing, progress, again=False)
            tie = (_bears(boxes, found.boxes) * self._nouns.instances(found)).amax(1)
            # A false anchor's box is arbitrary, so its place counts only as far as it is there.
            is_borne_there, untied = found.presence, found.presence * (1 - tie)
        wrong_hue, colour_share = self._colour_clues(view, regions, expression)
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
            "untied": untied,
            "untied_unled": unled * untied,
            "contrast": contrast,
            "contrast_unled": unled * contrast,
            **marking_clues(self._nouns.clue_finder, view, regions, expression, contrast),
        }
        says_more = [word for word in reading.words if reading.is_content(word)]
        is_marked, missing = bool(borne), 1 - is_borne_there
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
            "has_anchor": has_anchor,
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
            unrefuted * by_state(by_region["beyond_opposite"], expression),
        )

    def _regions(
        self,
        view: View,
        expression: Expression,
        named: NounRegions | None,
        leads: bool,
        progress: Progress,
    ) -> tuple[list[int], torch.Tensor, torch.Tensor]:
        """The regions to choose from, the chance that each is the noun, and the noun's logits."""
        reading = self._matcher.lexicon.read(expression)
        regions = self._encoders.candidates(view.regions, reading) if leads or not named else []
        self._encoders.look_at(view.regions, view.image, regions, progress.check)
        if named is None:
            return regions, torch.ones(len(regions)), torch.full([len(regions)], 3.0)
        chances = self._nouns.instances(named)
        own = {
            region: (float(chance), float(logit))
            for region, chance, logit in zip(named.regions, chances, named.logits, strict=True)
        }
        regions += [r for r in own if r not in regions and (own[r][0] > 0.1 or not leads)]
        unseen = 0.0, min(float(named.logits.max()) - 4, -3.0)
        is_noun, logits = torch.tensor([own.get(region, unseen) for region in regions]).T
        if self._is_nickname(expression):
            worn = named.boxes[chances > 0.1]
            wears = (covered(worn, view.regions.boxes[regions]) > 0.7).any(0)
            is_noun, logits = is_noun.where(~wears, 1.0), logits.where(~wears, logits.max())
        return regions, is_noun, logits

    def _is_nickname(self, expression: Expression) -> bool:
        """ "blue shirt" calls a person by their clothes, where "the blue shirt" is the shirt."""
        vocabulary = self._nouns.clue_finder.names.vocabulary
        is_worn = any(vocabulary.is_a(expression.head, kind) for kind in ("clothes", "parts"))
        return is_worn and expression.words[0] not in DETERMINERS

    def _matcher_leads(self, expression: Expression) -> bool:
        """The matcher learned from the detector's classes, and prefers them to any other thing."""
        if not expression.thing or self._is_nickname(expression):
            return True
        vocabulary = self._nouns.clue_finder.names.vocabulary
        if any(vocabulary.is_a(expression.thing, kind) for kind in ("clothes", "parts")):
            return False
        is_listed = vocabulary.index(expression.thing) is not None
        if is_listed and not self._nouns.clue_finder.is_detectable(expression.thing):
            return False  # or "the brown pillow" would be the bed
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


def _bears(boxes: torch.Tensor, borne: torch.Tensor) -> torch.Tensor:
    """(boxes, borne) from 0 to 1: the second lies within the first, or touches it."""
    starts, stops = (
        boxes[:, None, :2].maximum(borne[:, :2]),
        boxes[:, None, 2:].minimum(borne[:, 2:]),
    )
    gaps, reach = (starts - stops).relu().norm(dim=2), (borne[:, 2:] - borne[:, :2]).amax(1) + 0.03
    return covered(borne, boxes).T.maximum(0.7 * (-4 * gaps / reach).exp())
