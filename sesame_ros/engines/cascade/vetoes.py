"""What rules a description out, however well the rest of it fits.

Labelled false premises seldom turn a relation round or change a material, so the learned scorers
give those too little weight. Each function here gives the chance that is left, from 0 to 1.
"""

from __future__ import annotations

import torch

from sesame_ros.language.expression import Expression
from sesame_ros.models.namer.layout import related
from sesame_ros.models.namer.names import caption
from sesame_ros.models.regions.encoders import PhraseCache

_OPPOSITES = {"left": "right", "right": "left", "under": "above", "above": "under"}
_MATERIALS = "plastic", "metal", "wooden", "glass", "ceramic", "paper"
_MATERIAL_OF = {material: material for material in _MATERIALS} | {
    "metallic": "metal",
    "steel": "metal",
    "wood": "wooden",
}
_MATERIAL_SLACK = 2.0  # in cosines times 100, by which a true material may trail the best


def by_direction(
    boxes: torch.Tensor, relation: str, anchors: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """(boxes,): low where the opposite relation fits better, with each anchor that has weight."""
    if relation not in _OPPOSITES:
        return torch.ones(len(boxes))
    said, opposite = (related(boxes, each, anchors) for each in (relation, _OPPOSITES[relation]))
    odds = (said / opposite.clamp(min=1e-9)).clamp(max=1).square()
    return (odds * (2 * weights).clamp(max=1)).amax(1)


def by_material(crops: torch.Tensor, expression: Expression, embed: PhraseCache) -> torch.Tensor:
    """(crops,): low where the crop looks much more as if made of something else."""
    before_the_noun = expression.words[expression.subject.start : expression.naming.start]
    asked = [_MATERIALS.index(_MATERIAL_OF[w]) for w in before_the_noun if w in _MATERIAL_OF]
    if not asked:
        return torch.ones(len(crops))
    scores = 100 * crops @ embed.kept([caption(f"{each} object") for each in _MATERIALS]).T
    return (_MATERIAL_SLACK + scores[:, asked].amax(1) - scores.amax(1)).exp().clamp(max=1)
