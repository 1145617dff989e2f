"""`checkpoint.pt`. The first ones recorded no precision, detector or held-out share."""

from __future__ import annotations

from typing import Any


def upgrade(state: dict[str, Any], recipe: dict[str, Any], precision: str) -> dict[str, Any]:
    """What was not recorded is taken from the run that resumes it."""
    stored = state["recipe"]
    base = {"detector": recipe["base"]["detector"]} | stored["base"]
    validation = {"hold_out": recipe["validation"]["hold_out"]} | stored["validation"]
    upgraded = stored | {"base": base, "validation": validation}
    return {"precision": precision} | state | {"recipe": upgraded}
