"""A cascade's preset whose matcher has no namer beside it, as those of format 1 had none."""

from __future__ import annotations

from pathlib import Path
from typing import Any


def _lacks_namer(matcher: str) -> bool:
    return Path(matcher, "matcher.json").exists() and not Path(matcher, "namer.json").exists()


def upgrade(keys: dict[str, Any]) -> dict[str, Any]:
    """Such a matcher is the whole grounder, in the arithmetic that it was calibrated in."""
    if keys["grounder"] != "trained" or not _lacks_namer(keys["matcher"]):
        return keys
    return keys | {"grounder": "matcher", "backend": "torch"}


def upgrade_folder(keys: dict[str, Any]) -> dict[str, Any]:
    """The same for a folder given with no preset, which also keeps the SAM that drew for it."""
    if not _lacks_namer(keys["matcher"]):
        return keys
    return upgrade(keys) | {"sam": "facebook/sam-vit-base", "sam_size": 512}
