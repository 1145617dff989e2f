"""Clues from a region's own surface: "with a cow on it", "with the green cap", "open".

Such a cow is no object, and a cap is seldom found as one, so both are judged on their owner.
"""

from __future__ import annotations

import torch

from sesame_ros.language.clauses import marking_of, opposite_of
from sesame_ros.language.expression import COLOUR_OF, COLOURS, Expression
from sesame_ros.models.namer.clues import ClueFinder, Clues
from sesame_ros.models.namer.layout import covered
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.appearance import colour_shares

_USUAL_LOGIT = -4.5  # the open detector's, for a marking that may or may not be there


def marking_clues(
    clue_finder: ClueFinder,
    view: View,
    regions: list[int],
    expression: Expression,
    contrast: torch.Tensor,
) -> Clues:
    """`contrast` is how much better than its noun the whole phrase fits each crop.

    A clue is 0 where the words give it nothing to judge.
    """
    embed, crops = clue_finder.encoders.appearance_text, clue_finder.crops(view, regions)
    unusual, nothing = crops - clue_finder.mean_crop, torch.zeros(len(regions))
    names = "contrast", "looks", "boxed", "colour", "hue"
    clues = {f"marking_{name}": nothing for name in names} | {"beyond_opposite": nothing}
    if opposite := opposite_of(expression):
        said, other = embed([expression.appearance, opposite.appearance])
        clues["beyond_opposite"] = 100 * crops @ (said - other)
    if marking := marking_of(expression):
        proposals, boxes = view.regions.proposals, view.regions.boxes[regions]
        logits = proposals.logits(clue_finder.encoders.open_text([marking]))[0]
        is_within = (covered(proposals.boxes, boxes).T > 0.8) | view.at(regions)
        clues["marking_contrast"] = contrast
        clues["marking_looks"] = 100 * unusual @ embed([marking])[0]
        clues["marking_boxed"] = logits.where(is_within, -12).amax(1).clamp(min=-9) - _USUAL_LOGIT
        if asked := [COLOURS.index(COLOUR_OF[w]) for w in marking.split() if w in COLOUR_OF]:
            is_part = is_within & (covered(boxes, proposals.boxes) < 0.6)
            parts = proposals.boxes[(logits + 20 * is_within + 20 * is_part).argmax(1)]
            shares = torch.stack([colour_shares(view.image, part).mean(0) for part in parts])
            hues = 40 * unusual @ embed(COLOURS).T
            clues["marking_colour"] = shares[:, asked].sum(1).sqrt() - 0.4
            clues["marking_hue"] = hues[:, asked].mean(1) - hues.mean(1)
    return clues
