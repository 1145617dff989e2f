"""`sesame.json`. Version 1 had no detector or horizon. Qwen3-VL once trained without DeepStack."""

from __future__ import annotations

from typing import Any


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    manifest = {"uses_deepstack": False} | manifest  # an adapter must run as it was trained
    if manifest["format_version"] > 1:
        return manifest
    return manifest | {
        "base": {"detector": "facebook/detr-resnet-50"} | manifest["base"],
        "manner": {"horizon": 5} | manifest["manner"],
    }
