"""`namer.json` and its tensors.

Version 1 had a scorer `twin`, of further instances, and could have one `outline`, of the best box.
Version 2 has `right` for both, and fewer clues.
"""

from __future__ import annotations

from typing import Any

import torch

Tensors = dict[str, torch.Tensor]
_RETIRED_CLUES = frozenset(
    "boxed_as_said boxed_beyond_siblings family_boxed looks_beyond_others family_beyond_strangers "
    "called_alike scene_looks detected_as_rival looks_beyond_head "
    "misplaced misplaced_led".split()
)


def upgrade(manifest: dict[str, Any], tensors: Tensors) -> tuple[dict[str, Any], Tensors]:
    """`twin` becomes `right`, and stays as sure of the best box as version 1 was."""
    if manifest["format_version"] >= 2:
        return manifest, tensors
    scorers, upgraded = {}, {key: each for key, each in tensors.items() if "." not in key}
    for old, shape in manifest["scorers"].items():
        if old == "outline":
            continue
        name, clues = "right" if old == "twin" else old, shape["clues"].split()
        own = {key[len(old) + 1 :]: it for key, it in tensors.items() if key.startswith(f"{old}.")}
        # A clue that is left out counts as if it had its mean value.
        kept = [index for index, clue in enumerate(clues) if clue not in _RETIRED_CLUES]
        clues = [clues[index] for index in kept]
        own |= {key: own[key][..., kept] for key in ("mean", "spread", "linear.weight")}
        own["inner"] = own["inner"][[0, *(index + 1 for index in kept)]]
        if name == "right":
            clues, own = [*clues, "is_best"], _with_a_deciding_clue(own)
        scorers[name] = shape | {"clues": " ".join(clues)}
        upgraded |= {f"{name}.{key}": each for key, each in own.items()}
    return manifest | {"format_version": 2, "scorers": scorers}, upgraded


def _with_a_deciding_clue(scorer: Tensors) -> Tensors:
    """One more clue, 0 or 1, which outweighs all the others."""
    pad = torch.nn.functional.pad
    return scorer | {
        "mean": pad(scorer["mean"], (0, 1)),
        "spread": pad(scorer["spread"], (0, 1), value=1.0),
        "linear.weight": pad(scorer["linear.weight"], (0, 1), value=100.0),
        "inner": torch.cat([scorer["inner"], torch.zeros_like(scorer["inner"][:1])]),
    }
