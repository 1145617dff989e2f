"""The top of a piece of furniture. Detectors box the whole of it, even when asked for a worktop."""

from __future__ import annotations

import numpy as np

from sesame_ros.answer import Instance
from sesame_ros.language.request import Referent
from sesame_ros.language.vocabulary import shipped
from sesame_ros.reasoning.things import Finder, Thing
from sesame_ros.vision.masks import mask_iou
from sesame_ros.vision.planes import level_top

_STRIPS = 0.18, 0.3  # of its height
_STEADY = 0.65  # IoU: a mask that merely fills its strip grows by more than this allows
_LEAST_WIDTH = 0.75  # of the whole's


def is_worktop(noun: str) -> bool:
    return shipped().index(noun) in shipped().kin("countertop").same


def asks_for_a_top(referent: Referent) -> bool:
    """The top of a bottle is no surface, and is looked for as any other part."""
    owner = referent.whole.noun if referent.whole else ""
    has_one = any(shipped().is_a(owner, kind) for kind in ("furniture", "appliance", "building"))
    is_named = referent.noun in ("top", "surface") and (has_one or owner == "island")
    return is_named or bool(owner and is_worktop(referent.noun))


def top_of(whole: Thing, finder: Finder) -> Thing | None:
    """With depth, its level plane. Else a slab with an edge of its own, if there is one."""
    if whole.is_remembered:
        return None
    if whole.depth:
        mask = level_top(whole.depth, whole.mask)
        return None if mask is None else Thing.of(Instance("", 0.0, mask), whole.depth)
    x, y, width, height = whole.instance.bbox
    thin, thick = (finder.in_box(np.array([x, y, x + width, y + it * height])) for it in _STRIPS)
    if not (thin and thick) or mask_iou(thin.mask, thick.mask) < _STEADY:
        return None
    return Thing.of(thin.instance) if thin.mask.any(0).sum() >= _LEAST_WIDTH * width else None
