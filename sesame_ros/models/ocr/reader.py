"""The words printed on a crop, by RapidOCR, and how well they match the words asked for."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

import numpy as np
import torch

from sesame_ros.runtime.onnx_runtime import import_onnxruntime
from sesame_ros.runtime.pixels import resize

SIDE = 320  # of the enlarged crop's longer edge
MIN_CONFIDENCE = 0.7


class PrintReader:
    """Runs on the CPU. Its models come inside its package, and load on first use."""

    @cached_property
    def _ocr(self) -> Any:
        import_onnxruntime()
        from rapidocr import RapidOCR

        return RapidOCR(
            params={
                "Global.log_level": "error",
                "Global.text_score": MIN_CONFIDENCE,
                "Det.limit_type": "max",
                "Det.limit_side_len": SIDE,
                "EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads(),
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    def __call__(self, crop: np.ndarray) -> list[str]:
        """(height, width, 3) uint8 RGB -> its lines in lower case, the largest print first."""
        scale = SIDE / max(crop.shape[:2])
        height, width = (max(round(side * scale), 32) for side in crop.shape[:2])
        read = self._ocr(np.ascontiguousarray(resize(crop, width, height)[..., ::-1]))
        if not getattr(read, "txts", None):
            return []
        heights = np.linalg.norm(read.boxes[:, 1:3] - read.boxes[:, :2], axis=2).min(1)
        lines = (plain(read.txts[index]) for index in np.argsort(-heights, kind="stable"))
        return [line for line in lines if len(line) >= 3]


def plain(text: str) -> str:
    """Latin letters and digits, without accents."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return " ".join(re.findall("[a-z0-9]+", letters.replace("'", "")))


def likeness(word: str, lines: Sequence[str]) -> float:
    """1 if the word is printed, 0 if not, and between for a long one with a letter or two lost.

    Print wraps round a can, so a word's ends are often out of sight.
    """
    word = plain(word)
    if len(word) < 5:
        return float(any({word, f"{word}s"} & set(line.split()) for line in lines))
    runs = (line.replace(" ", "") for line in lines)
    windows = {
        run[max(start, 0) : start + len(word)]
        for run in runs
        for start in range(-2, max(len(run) - len(word), 0) + 3)
    }
    best = max((SequenceMatcher(None, word, window).ratio() for window in windows), default=0.0)
    return min(max((best - 0.72) / 0.2, 0.0), 1.0)
