"""Clues from a region's own surface: "with a cow on it", "with the green cap", "open".

Such a cow is no object, and a cap is seldom found as one, so both are judged on their owner.
"""

from __future__ import annotations

from itertools import permutations

import torch

from sesame_ros.language.expression import COLOUR_OF, COLOURS, Expression
from sesame_ros.language.tags import Role
from sesame_ros.models.namer.clues import ClueFinder, Clues
from sesame_ros.models.namer.layout import covered
from sesame_ros.models.namer.names import caption
from sesame_ros.models.namer.view import View
from sesame_ros.models.regions.appearance import colour_shares
from sesame_ros.models.regions.encoders import PhraseCache

_USUAL_LOGIT = -4.5  # the open detector's, for a marking that may or may not be there
_OPPOSITES = {
    word: other
    for pair in "open/closed empty/full plain/patterned clean/dirty folded/unfolded".split()
    for word, other in permutations(pair.split("/"))
} | {"shut": "open", "opened": "closed", "striped": "plain", "spotted": "plain"}
_MATERIALS = "plastic", "metal", "wooden", "glass", "ceramic", "paper"
_MATERIAL_OF = {material: material for material in _MATERIALS} | {
    "metallic": "metal",
    "steel": "metal",
    "wood": "wooden",
}
_MATERIAL_SLACK = 2.0  # in cosines times 100, by which a true material may trail the best
_STATE_SLACK = 0.5  # likewise, for a true state and its opposite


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
    if opposite := _opposite_of(expression):
        said, other = embed([expression.appearance, opposite.appearance])
        clues["beyond_opposite"] = 100 * crops @ (said - other)
    if marking := str(expression.borne or ""):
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


def _opposite_of(expression: Expression) -> Expression | None:
    """ "the open box" -> "the closed box"."""
    for index, role in enumerate(expression.roles):
        if role is Role.LOOK and (other := _OPPOSITES.get(expression.words[index])):
            return expression.replace(range(index, index + 1), other, Role.LOOK)
    return None


def by_material(crops: torch.Tensor, expression: Expression, embed: PhraseCache) -> torch.Tensor:
    """(crops,): low where the crop looks much more as if made of something else.

    Labelled false premises seldom change a material, so the scorers give it too little weight.
    """
    before_the_noun = expression.words[expression.subject.start : expression.naming.start]
    asked = [_MATERIALS.index(_MATERIAL_OF[w]) for w in before_the_noun if w in _MATERIAL_OF]
    if not asked:
        return torch.ones(len(crops))
    scores = 100 * crops @ embed.kept([caption(f"{each} object") for each in _MATERIALS]).T
    return (_MATERIAL_SLACK + scores[:, asked].amax(1) - scores.amax(1)).exp().clamp(max=1)


def by_state(beyond_opposite: torch.Tensor, expression: Expression) -> torch.Tensor:
    """(crops,): low where "open" fits the crop worse than "closed". Few labels teach that."""
    if not _opposite_of(expression):
        return torch.ones(len(beyond_opposite))
    return (2 * (beyond_opposite + _STATE_SLACK)).sigmoid()
